import { isGovCloud } from '../../aws/partition.js';
import { versionId } from '../../ocm/types.js';
import { ADMIN_USER, domainPrefix } from './names.js';
import { type Size, type Slot, sizeOf } from './pools.js';
import { DEFAULT_POOL, type Pool, type RosaSpec } from './spec.js';

// The bodies that go to OCM. `render` and `up` both come through here.

export interface OperatorRole {
  name: string;
  namespace: string;
  role_arn: string;
}

/** What exists only at run time. */
export interface LiveValues {
  account: string;
  creatorArn: string;
  version: string;
  zones: string[];
  machineCidr: string;
  privateSubnets: string[];
  publicSubnets: string[];
  keyArn: string | undefined;
  oidcConfigId: string;
  roles: { installer: string; support: string; worker: string };
  operatorRoles: OperatorRole[];
  passwordHash: string;
}

export function listening({ topology }: RosaSpec): 'internal' | 'external' {
  return topology === 'private' ? 'internal' : 'external';
}

export function billingAccount(spec: RosaSpec, account: string): string | undefined {
  return spec.aws.billingAccount ?? (isGovCloud(spec.region) ? undefined : account);
}

export function adminUsers(passwordHash: string): unknown {
  return { users: { items: [{ username: ADMIN_USER, hashed_password: passwordHash }] } };
}

export function clusterRequest(spec: RosaSpec, live: LiveValues): Record<string, unknown> {
  const workers = spec.pools[DEFAULT_POOL] as Pool;
  const size = sizeOf(spec, DEFAULT_POOL, workers);
  const isPrivate = spec.topology === 'private';
  return {
    kind: 'Cluster',
    name: spec.name,
    domain_prefix: domainPrefix(spec),
    product: { id: 'rosa' },
    flavour: { id: 'osd-4' },
    hypershift: { enabled: true },
    region: { id: spec.region },
    multi_az: true,
    version: { id: versionId(live.version, spec.channel), channel_group: spec.channel },
    properties: { rosa_creator_arn: live.creatorArn },
    fips: spec.fips,
    etcd_encryption: live.keyArn !== undefined,
    api: { listening: listening(spec) },
    // Left out, the ingress of a private cluster may be public. The rosa CLI sends none in GovCloud, where it cannot be.
    ingresses: isGovCloud(spec.region) ? undefined : { items: [{ default: true, listening: listening(spec) }] },
    htpasswd: adminUsers(live.passwordHash),
    network: {
      machine_cidr: live.machineCidr,
      pod_cidr: spec.network.podCidr,
      service_cidr: spec.network.serviceCidr,
      host_prefix: spec.network.hostPrefix,
    },
    nodes: {
      availability_zones: live.zones,
      compute_machine_type: { id: workers.instanceType },
      compute_root_volume: { aws: { size: workers.diskGiB } },
      ...('replicas' in size
        ? { compute: size.replicas }
        : { autoscale_compute: { min_replicas: size.min, max_replicas: size.max } }),
    },
    aws: {
      account_id: live.account,
      billing_account_id: billingAccount(spec, live.account),
      private_link: isPrivate,
      subnet_ids: [...live.privateSubnets, ...(isPrivate ? [] : live.publicSubnets)],
      ec2_metadata_http_tokens: 'required',
      kms_key_arn: live.keyArn,
      etcd_encryption: live.keyArn && { kms_key_arn: live.keyArn },
      tags: Object.keys(spec.tags).length > 0 ? spec.tags : undefined,
      sts: {
        auto_mode: false,
        role_arn: live.roles.installer,
        support_role_arn: live.roles.support,
        instance_iam_roles: { worker_role_arn: live.roles.worker },
        oidc_config: { id: live.oidcConfigId },
        operator_iam_roles: live.operatorRoles,
      },
    },
  };
}

/** Node pools spell their limits in the singular, unlike everything else in OCM. */
export function nodePoolSize(
  size: Size,
): { replicas: number } | { autoscaling: { min_replica: number; max_replica: number } } {
  return 'replicas' in size ? size : { autoscaling: { min_replica: size.min, max_replica: size.max } };
}

export function nodePoolRequest(
  { pool, size }: Slot,
  id: string,
  subnet: string,
  version: string,
): Record<string, unknown> {
  return {
    kind: 'NodePool',
    id,
    subnet,
    ...nodePoolSize(size),
    auto_repair: true,
    labels: pool.labels,
    taints: pool.taints,
    version: { id: version },
    aws_node_pool: {
      instance_type: pool.instanceType,
      root_volume: { size: pool.diskGiB },
      ec2_metadata_http_tokens: 'required',
    },
  };
}
