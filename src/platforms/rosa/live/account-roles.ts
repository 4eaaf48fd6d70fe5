import { GetPolicyCommand, IAMClient } from '@aws-sdk/client-iam';
import { attachedPolicies, canonicalPolicy, findRole, noSuchEntity } from '../../../aws/roles.js';
import { fromTagList } from '../../../aws/tags.js';
import type { Work } from '../../../engine/stage.js';
import { ocmEnvironment } from '../../../ocm/environment.js';
import { minorOf } from '../../../spec/versions.js';
import { caution, fault, type Problem } from '../../../support/findings.js';
import {
  ACCOUNT_ROLES,
  type AccountRole,
  accountRoleName,
  accountRolesOf,
  iamArn,
  ocmRoleName,
  sharedPrefix,
} from '../names.js';
import { SHARED_TAG, type SharedRole, sharedAddresses } from '../parts/account.js';
import { HCP_ROLE_TAGS } from '../parts/identity.js';
import { isHosted } from '../spec.js';
import { fillPolicy } from './catalog.js';
import type { Rosa } from './context.js';

/** One of OCM's policy templates, filled in. */
export async function servedPolicy(
  { spec, aws, catalog }: Rosa,
  id: string,
  values: Record<string, string> = {},
): Promise<string> {
  return fillPolicy(await catalog.policy(id, 'details'), aws.partition, {
    aws_account_id: ocmEnvironment(spec.region).jumpAccount,
    ...values,
  });
}

interface Trust {
  Statement: { Condition?: { StringEquals?: Record<string, unknown> } }[];
}

const statementsOf = (policy: Trust): Trust['Statement'] => [policy.Statement].flat();
const externalIdsOf = (policy: Trust): string =>
  canonicalPolicy(
    statementsOf(policy).flatMap((statement) => statement.Condition?.StringEquals?.['sts:ExternalId'] ?? []),
  );

export async function trustOf(rosa: Rosa, role: AccountRole): Promise<string> {
  const { externalId } = rosa.spec.aws.iam;
  const policy = JSON.parse(await servedPolicy(rosa, `sts_${ACCOUNT_ROLES[role].type}_trust_policy`)) as Trust;
  for (const statement of externalId && (role === 'installer' || role === 'support') ? statementsOf(policy) : []) {
    statement.Condition = {
      ...statement.Condition,
      StringEquals: { ...statement.Condition?.StringEquals, 'sts:ExternalId': externalId },
    };
  }
  return JSON.stringify(policy);
}

/** Classic's account roles are the cluster's own, and roles that the file names are not ours at all. */
export function sharedAccountRoles(rosa: Rosa): Promise<SharedRole[]> {
  const { spec, catalog } = rosa;
  return Promise.all(
    (isHosted(spec) && !spec.aws.iam.accountRoles ? accountRolesOf(spec) : []).map(async (key) => {
      const { type } = ACCOUNT_ROLES[key];
      return {
        key,
        name: accountRoleName(spec, key),
        trust: await trustOf(rosa, key),
        policyArn: await catalog.policy(`sts_hcp_${type}_permission_policy`, 'arn'),
        tags: {
          ...HCP_ROLE_TAGS,
          rosa_role_prefix: sharedPrefix(spec),
          rosa_role_type: type,
          rosa_openshift_version: minorOf(spec.version),
        },
      };
    }),
  );
}

/** The role through which OCM knows that the account belongs to the organization, with the fewest rights on offer. */
export async function ocmRole(rosa: Rosa): Promise<SharedRole> {
  const { spec, aws, catalog } = rosa;
  const { organization } = rosa.account;
  const name = ocmRoleName(spec, organization.external_id);
  const minimal = (await catalog.policies()).has('sts_ocm_no_console_permission_policy');
  const policyName = `${name}-${minimal ? 'NoConsole-' : ''}Policy`;
  return {
    key: 'ocm',
    name,
    trust: await servedPolicy(rosa, 'sts_ocm_trust_policy', { ocm_organization_id: organization.id }),
    policyArn:
      (await attachedPolicies(aws, name)).find((arn) => arn.endsWith(`/${policyName}`)) ??
      iamArn(spec, aws.account, 'policy', policyName),
    ownPolicy: {
      name: policyName,
      document: await servedPolicy(rosa, `sts_ocm_${minimal ? 'no_console_' : ''}permission_policy`),
    },
    tags: {
      'red-hat-managed': 'true',
      rosa_role_prefix: sharedPrefix(spec),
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
export async function inspectRole({ spec, aws, memory }: Rosa, wanted: SharedRole): Promise<RoleFindings> {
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
  const found: RoleFindings = {
    arn: role?.Arn ?? iamArn(spec, aws.account, 'role', wanted.name),
    changes: [],
    imports: {},
    problems: [],
  };
  const hasPolicy = attached.includes(wanted.policyArn);

  const trust = role && (JSON.parse(decodeURIComponent(role.AssumeRolePolicyDocument ?? '{}')) as Trust);
  // Mending this would lock Red Hat out of every other cluster that shares the role.
  if (trust && !wanted.ownPolicy && externalIdsOf(trust) !== externalIdsOf(JSON.parse(wanted.trust) as Trust)) {
    const message = `The shared role ${wanted.name} demands another external id than the file has.`;
    return {
      ...found,
      problems: [
        fault(
          'account-role',
          ['aws', 'iam', 'externalId'],
          message,
          "Use the role's external id, or another aws.iam.accountRolePrefix.",
        ),
      ],
    };
  }

  if (role && fromTagList(role.Tags)[SHARED_TAG] !== 'true') {
    if (hasPolicy || wanted.ownPolicy) return found;
    const report = memory.get().clusterRequested ? caution : fault;
    const hint = 'Slipway uses a role that it did not make as it is. Attach the policy, or choose another prefix.';
    return {
      ...found,
      problems: [
        report(
          'account-role',
          ['aws', 'iam', 'accountRolePrefix'],
          `The role ${wanted.name} exists, but lacks ${wanted.policyArn}.`,
          hint,
        ),
      ],
    };
  }

  if (!role) found.changes.push({ action: 'create', address: address.role, detail: wanted.name });
  else if (canonicalPolicy(trust) !== canonicalPolicy(JSON.parse(wanted.trust))) {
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
