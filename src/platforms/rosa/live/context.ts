import * as z from 'zod';
import type { AwsSession } from '../../../aws/session.js';
import type { OpenOptions } from '../../../engine/platform.js';
import type { ClusterRecord, Section } from '../../../engine/record.js';
import type { Store } from '../../../engine/store.js';
import type { OcmClient } from '../../../ocm/client.js';
import type { Account, Cluster } from '../../../ocm/types.js';
import type { Stack } from '../../../terraform/stack.js';
import type { RosaSpec } from '../spec.js';
import type { Catalog } from './catalog.js';

const operator = z.object({
  namespace: z.string(),
  name: z.string(),
  serviceAccounts: z.array(z.string()),
  policyArn: z.string(),
});

/** ROSA's share of the record. */
export const memorySchema = z.object({
  /** Whose the cluster is. With other credentials OCM would answer 404, and the cluster would seem gone. */
  owner: z.object({ account: z.string(), organization: z.string(), ocmUrl: z.string() }).optional(),

  // Chosen in preflight, and fixed once the cluster has been asked for.
  version: z.string().optional(),
  zones: z.array(z.string()).default([]),
  machineCidr: z.string().optional(),
  roles: z.object({ installer: z.string(), support: z.string(), worker: z.string() }).optional(),
  operators: z.array(operator).default([]),
  operatorTrust: z.string().optional(),
  jumpHostImage: z.string().optional(),

  /** Set while a request for an OIDC configuration has no known answer. */
  oidcRequestedAt: z.string().optional(),
  oidc: z.object({ id: z.string(), issuer: z.string(), thumbprint: z.string().optional() }).optional(),
  clusterRequested: z.boolean().default(false),
  clusterId: z.string().optional(),
  /** Of every cluster that this record has had. They prove what is ours after a cluster is gone. */
  infraIds: z.array(z.string()).default([]),
  needsSweep: z.boolean().default(false),
  clusterGroups: z.array(z.string()).default([]),
  protected: z.boolean().default(false),
  /** The version of the secret that the cluster was last given. */
  passwordVersion: z.string().optional(),
  /** The pool that each of our node pools belongs to. */
  nodePools: z.record(z.string(), z.string()).default({}),
});

export type Memory = z.output<typeof memorySchema>;
export type Operator = z.output<typeof operator>;

/** What the stages of one ROSA cluster work with. */
export interface Rosa extends OpenOptions {
  spec: RosaSpec;
  aws: AwsSession;
  ocm: OcmClient;
  catalog: Catalog;
  /** Who we are in OCM. */
  account: Account;
  store: Store;
  record: ClusterRecord;
  memory: Section<Memory>;
  stack: Stack;
  /** The cluster as OCM has it now. */
  cluster: () => Promise<Cluster | undefined>;
}

export const clusterPath = (cluster: Cluster): string => `/clusters/${cluster.id}`;
export const isReady = (cluster: Cluster | undefined): cluster is Cluster => cluster?.state === 'ready';
