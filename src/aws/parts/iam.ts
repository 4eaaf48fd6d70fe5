import type { Body, Value } from '../../terraform/expression.js';
import type { Part, Resource } from '../../terraform/part.js';

export function policy(...Statement: Value[]): Value {
  return { Version: '2012-10-17', Statement };
}

/** A role that an AWS service may assume. */
export function serviceRole(part: Part, name: string, roleName: string, service: string, Condition?: Body): Resource {
  const trust = policy({ Effect: 'Allow', Principal: { Service: service }, Action: 'sts:AssumeRole', Condition });
  return part.resource(
    'aws_iam_role',
    name,
    { name: roleName, assume_role_policy: part.json(`${name}_trust`, trust) },
    { name: roleName },
  );
}

export function inlinePolicy(role: Resource, ...statements: Value[]): Resource {
  const { part, name } = role;
  return part.resource(
    'aws_iam_role_policy',
    name,
    { name, role: role.id, policy: part.json(`${name}_policy`, policy(...statements)) },
    { tags: false, name, parents: [role] },
  );
}

export function attachPolicy(role: Resource, arn: string): Resource {
  return role.part.resource(
    'aws_iam_role_policy_attachment',
    role.name,
    { role: role.id, policy_arn: arn },
    { tags: false, name: arn, parents: [role] },
  );
}
