import type { Source } from '../../terraform/part.js';

// The contract between the AWS parts: the root's variables, and what each part gives.

export function source(part: string | undefined, name: string, type: string, description: string): Source {
  return { part, name, type, description };
}

export const ACCOUNT_ID = source(undefined, 'account_id', 'string', 'The AWS account. The provider refuses any other.');
export const FIPS_ENDPOINTS = source(
  undefined,
  'fips_endpoints',
  'bool',
  'Calls AWS at its FIPS endpoints. It cannot be combined with a custom endpoint.',
);
export const UID = source(undefined, 'uid', 'string', 'Marks every resource of this cluster.');
export const ZONES = source(undefined, 'zones', 'list(string)', 'The availability zones, in the order of the subnets.');
export const JUMP_HOST_IMAGE = source(
  undefined,
  'jump_host_image',
  'string',
  'The Amazon Linux image of the jump host.',
);

export const CLUSTER_KEY = source(
  'keys',
  'cluster_key_arn',
  'string',
  "The key for etcd and disks, or null for AWS's own.",
);
export const INFRASTRUCTURE_KEY = source(
  'keys',
  'infrastructure_key_arn',
  'string',
  "The key for logs and secrets, or null for AWS's own.",
);
export const FLOW_LOG_GROUP = source('data', 'flow_log_group_arn', 'string', 'The log group for VPC flow logs.');
export const VPC_ID = source('network', 'vpc_id', 'string', 'The VPC.');
export const PRIVATE_SUBNETS = source(
  'network',
  'private_subnet_ids',
  'list(string)',
  'One private subnet for each zone, in their order.',
);
export const PUBLIC_SUBNETS = source(
  'network',
  'public_subnet_ids',
  'list(string)',
  'One public subnet for each zone, or none.',
);
export const JUMP_HOST_ID = source('access', 'jump_host_id', 'string', 'The instance that carries tunnels, or null.');
