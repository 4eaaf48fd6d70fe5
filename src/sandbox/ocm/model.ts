import type { ApiServer } from '../openshift/api-server.js';
import type { World } from '../world.js';
import type { Version } from './catalog.js';
import type { ClusterRequest, NodePoolRequest } from './requests.js';
import type { Organization } from './wire.js';

export interface OidcConfig {
  id: string;
  organization: Organization;
  issuer: string;
  thumbprint: string;
  created: string;
}

export interface User {
  id: string;
  username: string;
  hash: string;
  /** Until then the OAuth server has not heard of this password. */
  validFrom: number;
}

export interface Pool {
  request: NodePoolRequest;
  version: Version;
  zone: string;
  nodes: number;
  deleted: boolean;
}

export interface Placement {
  vpcId: string;
  /** The zone of each private subnet. */
  privateSubnets: Map<string, string>;
}

export interface Cluster extends Placement {
  id: string;
  externalId: string;
  organization: Organization;
  request: ClusterRequest;
  version: Version;
  oidc: OidcConfig;
  created: string;
  domain: string;
  state: 'validating' | 'installing' | 'ready' | 'error' | 'uninstalling';
  error?: { code: string; message: string };
  protected: boolean;
  ingress: { id: string; listening: string };
  providers: Map<string, { id: string; name: string; users: Map<string, User> }>;
  groups: Record<string, Set<string>>;
  pools: Map<string, Pool>;
  api?: ApiServer;
  /** Background work on one cluster runs in order. */
  queue: Promise<void>;
}

export interface Ocm extends World {
  clusters: Map<string, Cluster>;
  oidcConfigs: Map<string, OidcConfig>;
}
