import { parseArn } from '../../../aws/partition.js';
import { providerVariables, sharedAwsProvider } from '../../../aws/parts/provider.js';
import { findRole } from '../../../aws/roles.js';
import { refuseUnshown } from '../../../engine/consent.js';
import type { Stage, Work } from '../../../engine/stage.js';
import { ACCOUNTS, OcmError } from '../../../ocm/client.js';
import { caution, type Problem } from '../../../support/findings.js';
import { MINUTE, NotYet, waitFor } from '../../../support/wait.js';
import { applyShared, type SharedWork, withSharedLease } from '../../../terraform/shared.js';
import { sharedPrefix } from '../names.js';
import { accountPart, ELB_SERVICE_ROLE, ELB_SERVICE_ROLE_ADDRESS } from '../parts/account.js';
import { inspectRole, ocmRole, sharedAccountRoles } from './account-roles.js';
import type { Rosa } from './context.js';

const LABEL = 'sts_ocm_role';

interface Inspection {
  terraform: SharedWork;
  /** The ARN of the OCM role, if it still has to be linked. */
  toLink: string | undefined;
  changes: Work['changes'];
  problems: Problem[];
}

/** What all clusters of the account share. It is never removed. */
export function accountStage(rosa: Rosa): Stage {
  return {
    name: 'account',
    needs: [],
    plan: async (run) => {
      const { changes, problems } = await inspect(rosa);
      if (changes.length === 0) return { changes, problems };
      const shared = {
        store: rosa.store,
        name: `rosa-${sharedPrefix(rosa.spec)}`,
        who: rosa.aws.arn,
        credentials: rosa.aws,
      };
      const apply = (): Promise<void> =>
        withSharedLease(shared, run, async (held) => {
          const now = await inspect(rosa);
          refuseUnshown(changes, now.changes);
          await applyShared(shared, now.terraform, held);
          const { toLink } = now;
          if (toLink)
            await waitFor({ ...held, what: 'OCM to link its role', timeoutMs: 2 * MINUTE }, () => link(rosa, toLink));
        });
      return { changes, problems, apply };
    },
  };
}

const labelsPath = ({ account }: Rosa): string => `${ACCOUNTS}/organizations/${account.organization.id}/labels`;

/** One label lists the OCM roles of every AWS account in the organization. `undefined` where there is no such label. */
async function linkedRoles(rosa: Rosa): Promise<string[] | undefined> {
  const label = await rosa.ocm.find<{ value?: string }>(`${labelsPath(rosa)}/${LABEL}`);
  return label && (label.value ?? '').split(',').filter(Boolean);
}

/** It ends only on reading the link back, since a run for another account may write the same label. */
async function link(rosa: Rosa, arn: string): Promise<true | NotYet> {
  const linked = await linkedRoles(rosa);
  if (linked?.includes(arn)) return true;
  const body = { kind: 'Label', key: LABEL, value: [...(linked ?? []), arn].join(',') };
  const path = labelsPath(rosa);
  await (linked ? rosa.ocm.patch(`${path}/${LABEL}`, body) : rosa.ocm.post(path, body));
  return new NotYet('not confirmed yet');
}

async function inspect(rosa: Rosa): Promise<Inspection> {
  const { spec, aws } = rosa;
  const [hcp, ocm, serviceRole, links] = await Promise.all([
    sharedAccountRoles(rosa),
    ocmRole(rosa),
    findRole(aws, ELB_SERVICE_ROLE),
    linkedRoles(rosa).catch((error: unknown) => {
      if (error instanceof OcmError && error.status === 403) return 'forbidden' as const;
      throw error;
    }),
  ]);
  const problems: Problem[] = [];
  const linked = links === 'forbidden' ? undefined : links?.find((arn) => parseArn(arn).account === aws.account);
  const linkedName = linked?.split('/').at(-1);
  const needsOurs = links !== 'forbidden' && (!linkedName || linkedName === ocm.name);
  if (links === 'forbidden') {
    problems.push(
      caution(
        'ocm-role',
        [],
        'You may not read which OCM role is linked to this account, so that was not checked.',
        'If OCM refuses the cluster, ask an organization administrator to link one.',
      ),
    );
  } else if (linkedName && !needsOurs && !(await findRole(aws, linkedName))) {
    problems.push(
      caution(
        'ocm-role',
        [],
        `OCM is linked to ${linked}, which does not exist.`,
        'Run "rosa unlink ocm-role", and Slipway will make and link a new one.',
      ),
    );
  }

  const roles = needsOurs ? [...hcp, ocm] : hcp;
  const found = await Promise.all(roles.map((role) => inspectRole(rosa, role)));
  const changes = found.flatMap((role) => role.changes);
  if (!serviceRole) changes.push({ action: 'create', address: ELB_SERVICE_ROLE_ADDRESS });
  const toLink = needsOurs && !linked ? found.at(-1)?.arn : undefined;
  return {
    terraform: {
      root: { providers: [sharedAwsProvider(spec.region)], parts: [accountPart(roles, spec)] },
      variables: providerVariables(aws),
      imports: Object.fromEntries(found.flatMap((role) => Object.entries(role.imports))),
      changes,
    },
    toLink,
    changes: toLink ? [...changes, { action: 'create', address: 'ocm/role-link', detail: toLink }] : changes,
    problems: [...problems, ...found.flatMap((role) => role.problems)],
  };
}
