import { GetRoleCommand, IAMClient, paginateListAttachedRolePolicies, type Role } from '@aws-sdk/client-iam';
import { absentOn } from '../support/errors.js';
import type { AwsSession } from './session.js';
import { allPages } from './tags.js';

export const noSuchEntity = absentOn('NoSuchEntityException');

export async function findRole(aws: AwsSession, RoleName: string): Promise<Role | undefined> {
  return (await aws.client(IAMClient).send(new GetRoleCommand({ RoleName })).catch(noSuchEntity))?.Role;
}

/** The ARNs of a role's managed policies; none where there is no such role. */
export async function attachedPolicies(aws: AwsSession, RoleName: string): Promise<string[]> {
  const pages = paginateListAttachedRolePolicies({ client: aws.client(IAMClient) }, { RoleName });
  const attached = await allPages(pages, (page) => page.AttachedPolicies).catch(noSuchEntity);
  return (attached ?? []).map((policy) => policy.PolicyArn ?? '');
}

/** A policy in a form that compares equal however IAM has respelt it: it turns a list of one into its item, and reorders. */
export function canonicalPolicy(value: unknown): string {
  if (Array.isArray(value))
    return value.length === 1 ? canonicalPolicy(value[0]) : `[${value.map(canonicalPolicy).sort().join()}]`;
  if (value === null || typeof value !== 'object') return JSON.stringify(value);
  const entries = Object.entries(value).filter(([name]) => name !== 'Sid');
  return `{${entries
    .map(([name, item]) => `${name}:${canonicalPolicy(item)}`)
    .sort()
    .join()}}`;
}
