import { GetPolicyCommand, IAMClient } from '@aws-sdk/client-iam';
import { attachedPolicies, canonicalPolicy, findRole, noSuchEntity } from '../../../aws/roles.js';
import { fromTagList } from '../../../aws/tags.js';
import type { Work } from '../../../engine/stage.js';
import { ocmEnvironment } from '../../../ocm/environment.js';
import { minorOf } from '../../../spec/versions.js';
import { caution, fault, type Problem } from '../../../support/findings.js';
import { accountRoleName } from '../names.js';
import { SHARED_TAG, type SharedRole, sharedAddresses } from '../parts/account.js';
import { HCP_ROLE_TAGS } from '../parts/identity.js';
import { fillPolicy } from './catalog.js';
import type { Memory, Rosa } from './context.js';
import { roleArn } from './variables.js';

const KINDS = {
  installer: { type: 'installer', suffix: 'HCP-ROSA-Installer-Role' },
  support: { type: 'support', suffix: 'HCP-ROSA-Support-Role' },
  worker: { type: 'instance_worker', suffix: 'HCP-ROSA-Worker-Role' },
};

/** A role that exists may have a path, which is part of its ARN. */
export async function accountRoleArns({ spec, aws }: Rosa): Promise<NonNullable<Memory['roles']>> {
  const arnOf = async ({ suffix }: { suffix: string }): Promise<string> => {
    const name = accountRoleName(spec, suffix);
    return (await findRole(aws, name))?.Arn ?? roleArn(aws, name);
  };
  const [installer, support, worker] = await Promise.all([
    arnOf(KINDS.installer),
    arnOf(KINDS.support),
    arnOf(KINDS.worker),
  ]);
  return { installer, support, worker };
}

async function document(
  { spec, aws, catalog }: Rosa,
  id: string,
  values: Record<string, string> = {},
): Promise<string> {
  return fillPolicy(await catalog.policy(id, 'details'), aws.partition, {
    aws_account_id: ocmEnvironment(spec.region).jumpAccount,
    ...values,
  });
}

export function hcpAccountRoles(rosa: Rosa): Promise<SharedRole[]> {
  const { spec, catalog } = rosa;
  return Promise.all(
    Object.entries(KINDS).map(async ([key, { type, suffix }]) => ({
      key,
      name: accountRoleName(spec, suffix),
      trust: await document(rosa, `sts_${type}_trust_policy`),
      policyArn: await catalog.policy(`sts_hcp_${type}_permission_policy`, 'arn'),
      tags: {
        ...HCP_ROLE_TAGS,
        rosa_role_prefix: spec.aws.accountRolePrefix,
        rosa_role_type: type,
        rosa_openshift_version: minorOf(spec.version),
      },
    })),
  );
}

/** The role through which OCM knows that the account belongs to the organization, with the fewest rights on offer. */
export async function ocmRole(rosa: Rosa): Promise<SharedRole> {
  const { spec, aws, catalog } = rosa;
  const { organization } = rosa.account;
  const name = accountRoleName(spec, `OCM-Role-${organization.external_id}`);
  const minimal = (await catalog.policies()).has('sts_ocm_no_console_permission_policy');
  const policyName = `${name}-${minimal ? 'NoConsole-' : ''}Policy`;
  return {
    key: 'ocm',
    name,
    trust: await document(rosa, 'sts_ocm_trust_policy', { ocm_organization_id: organization.id }),
    policyArn: `arn:${aws.partition}:iam::${aws.account}:policy/${policyName}`,
    ownPolicy: {
      name: policyName,
      document: await document(rosa, `sts_ocm_${minimal ? 'no_console_' : ''}permission_policy`),
    },
    tags: {
      'red-hat-managed': 'true',
      rosa_role_prefix: spec.aws.accountRolePrefix,
      rosa_role_type: 'OCM',
      rosa_environment: 'production',
      ...(minimal && { rosa_no_console_role: 'true' }),
    },
  };
}

export interface RoleFindings {
  arn: string;
  changes: Work['changes'];
  imports: Record<string, string>;
  problems: Problem[];
}

/** Compares a shared role with IAM, through the SDK, which takes a fraction of the time of a plan. */
export async function inspectRole({ aws, memory }: Rosa, wanted: SharedRole): Promise<RoleFindings> {
  const address = sharedAddresses(wanted);
  const [role, attached, policy] = await Promise.all([
    findRole(aws, wanted.name),
    attachedPolicies(aws, wanted.name),
    wanted.ownPolicy &&
      aws
        .client(IAMClient)
        .send(new GetPolicyCommand({ PolicyArn: wanted.policyArn }))
        .catch(noSuchEntity),
  ]);
  const found: RoleFindings = { arn: role?.Arn ?? roleArn(aws, wanted.name), changes: [], imports: {}, problems: [] };
  const hasPolicy = attached.includes(wanted.policyArn);

  if (role && fromTagList(role.Tags)[SHARED_TAG] !== 'true') {
    if (hasPolicy || wanted.ownPolicy) return found;
    const report = memory.get().clusterRequested ? caution : fault;
    const hint = 'Slipway uses a role that it did not make as it is. Attach the policy, or choose another prefix.';
    return {
      ...found,
      problems: [
        report(
          'account-role',
          ['aws', 'accountRolePrefix'],
          `The role ${wanted.name} exists, but lacks ${wanted.policyArn}.`,
          hint,
        ),
      ],
    };
  }

  if (!role) found.changes.push({ action: 'create', address: address.role, detail: wanted.name });
  else if (
    canonicalPolicy(JSON.parse(decodeURIComponent(role.AssumeRolePolicyDocument ?? '{}'))) !==
    canonicalPolicy(JSON.parse(wanted.trust))
  ) {
    found.changes.push({ action: 'update', address: address.role, detail: `the trust policy of ${wanted.name}` });
  }
  if (wanted.ownPolicy && !policy) found.changes.push({ action: 'create', address: address.policy });
  if (!hasPolicy) found.changes.push({ action: 'create', address: address.attachment });
  if (found.changes.length > 0)
    found.imports = {
      ...(role && { [address.role]: wanted.name }),
      ...(policy && { [address.policy]: wanted.policyArn }),
    };
  return found;
}
