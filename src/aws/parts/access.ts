import { Part } from '../../terraform/part.js';
import type { AwsSpec } from '../fields.js';
import { iamPrefix } from '../names.js';
import { partitionOf } from '../partition.js';
import { attachPolicy, serviceRole } from './iam.js';
import { INFRASTRUCTURE_KEY, JUMP_HOST_ID, JUMP_HOST_IMAGE, PRIVATE_SUBNETS, VPC_ID } from './sources.js';

export const JUMP_HOST_TYPE = 't3.micro';

/** A jump host that Session Manager reaches from the inside out: it has no inbound rule, key pair or public address. */
export function accessPart(spec: AwsSpec, jumpHost: boolean): Part {
  const part = new Part('access');
  if (!jumpHost) {
    part.output(JUMP_HOST_ID, null);
    return part;
  }
  const name = `${iamPrefix(spec)}-jump-host`;
  const tags = { Name: `${spec.name}-jump-host` };
  const role = serviceRole(part, 'jump_host', name, 'ec2.amazonaws.com');
  const rights = attachPolicy(role, `arn:${partitionOf(spec.region)}:iam::aws:policy/AmazonSSMManagedInstanceCore`);
  const profile = part.resource('aws_iam_instance_profile', 'jump_host', { name, role: role.id }, { name });

  // An empty list, and not a missing one, makes a rule added by hand show as drift.
  const group = part.resource(
    'aws_security_group',
    'jump_host',
    { name, description: 'Jump host: nothing comes in', vpc_id: part.input(VPC_ID), ingress: [] },
    { tags },
  );
  const https = part.resource('aws_vpc_security_group_egress_rule', 'https', {
    security_group_id: group.id,
    description: 'Session Manager, and the API and OAuth servers of the cluster',
    ip_protocol: 'tcp',
    from_port: 443,
    to_port: 443,
    cidr_ipv4: '0.0.0.0/0',
  });

  const settings = {
    ami: part.input(JUMP_HOST_IMAGE),
    instance_type: JUMP_HOST_TYPE,
    subnet_id: part.input(PRIVATE_SUBNETS, '[0]'),
    vpc_security_group_ids: [group.id],
    iam_instance_profile: profile.id,
    associate_public_ip_address: false,
    metadata_options: { http_endpoint: 'enabled', http_tokens: 'required', http_put_response_hop_limit: 1 },
    root_block_device: {
      volume_type: 'gp3',
      volume_size: 20,
      encrypted: true,
      kms_key_id: part.input(INFRASTRUCTURE_KEY),
    },
  };
  // An agent that starts without its rights or its route backs off for many minutes.
  const host = part.resource('aws_instance', 'jump_host', settings, {
    tags,
    dependsOn: [rights, https],
    ignoreChanges: ['ami'],
  });
  // Makes a host that somebody has stopped show as drift.
  part.resource('aws_ec2_instance_state', 'jump_host', { instance_id: host.id, state: 'running' }, { tags: false });
  part.output(JUMP_HOST_ID, host.id);
  return part;
}
