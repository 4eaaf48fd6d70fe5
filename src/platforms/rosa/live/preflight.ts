import { inspectNetwork } from '../../../aws/existing-network.js';
import { zoneCount } from '../../../aws/fields.js';
import { JUMP_HOST_TYPE } from '../../../aws/parts/access.js';
import {
  checkOfferings,
  chooseZones,
  type Demand,
  latestAmazonLinux,
  readOfferings,
  readZones,
} from '../../../aws/placement.js';
import { findPlugin } from '../../../aws/port-forward.js';
import { checkSuppliedKeys } from '../../../aws/supplied-keys.js';
import { ACCOUNTS, quote } from '../../../ocm/client.js';
import type { Cluster } from '../../../ocm/types.js';
import { compareVersions, minorOf } from '../../../spec/versions.js';
import { SlipwayError } from '../../../support/errors.js';
import { caution, fault, type Path, type Problem } from '../../../support/findings.js';
import { findTerraform } from '../../../terraform/program.js';
import { billingAccount } from '../requests.js';
import { checkRanges } from '../rules.js';
import type { RosaSpec } from '../spec.js';
import { accountRoleArns } from './account-roles.js';
import type { Rosa } from './context.js';

const DAY_MS = 24 * 60 * 60 * 1000;

/** Finds what would fail a run later, and chooses what the file leaves open. */
export async function preflight(rosa: Rosa): Promise<Problem[]> {
  const checks = [
    program(findTerraform(), []),
    prepareJumpHost(rosa),
    rosa.cluster().then((cluster) => (cluster ? [] : beforeCreation(rosa))),
  ];
  return (await Promise.all(checks)).flat();
}

async function prepareJumpHost({ spec, aws, memory }: Rosa): Promise<Problem[]> {
  if (!spec.access.jumpHost) return [];
  if (!memory.get().jumpHostImage) await memory.set({ jumpHostImage: await latestAmazonLinux(aws) });
  return program(findPlugin(), ['access', 'jumpHost']);
}

function program(search: Promise<unknown>, path: Path): Promise<Problem[]> {
  return search.then(
    () => [],
    (error: unknown) => {
      if (error instanceof SlipwayError) return [fault(error.code, path, error.message, error.hint ?? '')];
      throw error;
    },
  );
}

async function beforeCreation(rosa: Rosa): Promise<Problem[]> {
  const checks = [
    checkName(rosa),
    checkRegion(rosa),
    checkBilling(rosa),
    checkSuppliedKeys(rosa.aws, rosa.spec),
    chooseVersion(rosa),
    place(rosa),
  ];
  const [problems] = await Promise.all([Promise.all(checks), chooseRoles(rosa)]);
  return problems.flat();
}

/** The whole organization is searched, so that credentials for another account cannot build a twin. */
async function checkName({ spec, ocm }: Rosa): Promise<Problem[]> {
  const [twin] = await ocm.list<Cluster>('/clusters', { search: `name = ${quote(spec.name)}` });
  if (!twin) return [];
  const message = `The OCM organization already has a cluster named ${spec.name} (${twin.id}), and the state here has no record of it.`;
  return [
    fault(
      'name-in-use',
      ['name'],
      message,
      "If it is this file's cluster, check your AWS credentials, the region and the state settings. If not, choose another name.",
    ),
  ];
}

async function checkRegion({ spec, ocm }: Rosa): Promise<Problem[]> {
  const region = await ocm.find<{ enabled?: boolean; supports_hypershift?: boolean }>(
    `/cloud_providers/aws/regions/${spec.region}`,
  );
  if (region?.enabled && region.supports_hypershift) return [];
  return [
    fault('region', ['region'], `OCM offers no hosted control planes in ${spec.region}.`, 'Choose another region.'),
  ];
}

async function checkBilling({ spec, aws, ocm, account }: Rosa): Promise<Problem[]> {
  const payer = billingAccount(spec, aws.account);
  if (!payer) return [];
  const quotas = await ocm.list<{ cloud_accounts?: { cloud_account_id: string; cloud_provider_id: string }[] }>(
    `${ACCOUNTS}/organizations/${account.organization.id}/quota_cost`,
    { fetchCloudAccounts: true, search: `quota_id=${quote('cluster|byoc|moa|marketplace')}` },
  );
  const linked = quotas
    .flatMap((quota) => quota.cloud_accounts ?? [])
    .filter((item) => item.cloud_provider_id === 'aws')
    .map((item) => item.cloud_account_id);
  if (linked.includes(payer)) return [];
  const other = linked.length > 0 ? `, or set aws.billingAccount to one of: ${linked.join(', ')}` : '';
  return [
    fault(
      'billing-account',
      ['aws', 'billingAccount'],
      `The AWS account ${payer} is not linked to your Red Hat organization for billing.`,
      `Enable ROSA for it in the AWS console${other}.`,
    ),
  ];
}

async function chooseVersion({ spec, catalog, memory }: Rosa): Promise<Problem[]> {
  const version = await catalog.resolve(spec.version);
  if (!version) {
    const newest = new Map((await catalog.versions()).toReversed().map(({ raw_id }) => [minorOf(raw_id), raw_id]));
    return [
      fault(
        'version',
        ['version'],
        `OCM does not offer ${spec.version} in the ${spec.channel} channel.`,
        `The newest of each minor: ${[...newest.values()].toReversed().slice(0, 5).join(', ') || 'none'}.`,
      ),
    ];
  }
  await memory.set({ version: version.raw_id });
  const end = version.end_of_life_timestamp;
  if (!end || Date.parse(end) - Date.now() > 60 * DAY_MS) return [];
  return [
    caution(
      'end-of-life',
      ['version'],
      `Support for ${version.raw_id} ends on ${end.slice(0, 10)}.`,
      'Use a later minor.',
    ),
  ];
}

async function chooseRoles(rosa: Rosa): Promise<void> {
  const { spec, catalog, memory } = rosa;
  const [requests, operatorTrust, roles] = await Promise.all([
    catalog.credentialRequests(),
    catalog.policy('operator_iam_role_policy', 'details'),
    accountRoleArns(rosa),
  ]);
  const needed = requests.filter(
    ({ operator }) => !operator.min_version || compareVersions(operator.min_version, spec.version) <= 0,
  );
  const operators = await Promise.all(
    needed.map(async ({ name: key, operator: { namespace, name, service_accounts = [] } }) => ({
      namespace,
      name,
      serviceAccounts: service_accounts,
      policyArn: await catalog.policy(`openshift_hcp_${key}_policy`, 'arn'),
    })),
  );
  await memory.set({
    roles,
    operatorTrust,
    operators: operators.sort((a, b) => `${a.namespace}/${a.name}`.localeCompare(`${b.namespace}/${b.name}`)),
  });
}

export function poolDemands(spec: RosaSpec, names = Object.keys(spec.pools)): Demand[] {
  return Object.entries(spec.pools)
    .filter(([name]) => names.includes(name))
    .map(([name, { instanceType, zone }]) => ({ instanceType, zone, path: ['pools', name, 'instanceType'] }));
}

async function place({ spec, aws, memory }: Rosa): Promise<Problem[]> {
  const { network } = spec;
  const jumpHost = spec.access.jumpHost
    ? [{ instanceType: JUMP_HOST_TYPE, path: ['access', 'jumpHost'], firstZoneOnly: true }]
    : [];
  const demands = [...poolDemands(spec), ...jumpHost];
  const [offerings, available] = await Promise.all([readOfferings(aws, demands), readZones(aws)]);

  if (network.existing) {
    const { zones, cidr, problems } = await inspectNetwork(aws, network, network.existing);
    if (zones.length === 0) return problems;
    await memory.set({ zones, machineCidr: cidr });
    return [
      ...problems,
      ...(network.cidr ? [] : checkRanges(spec, cidr)),
      ...checkOfferings(zones, demands, offerings),
    ];
  }

  const count = zoneCount(network);
  const earlier = memory.get().zones;
  // Subnets may stand in the zones of an earlier, unfinished run.
  const stillFit = earlier.length === count && checkOfferings(earlier, demands, offerings).length === 0;
  const zones = Array.isArray(network.zones)
    ? network.zones
    : stillFit
      ? earlier
      : chooseZones(available, count, demands, offerings);
  if (zones.length < count || zones.some((zone) => !available.includes(zone))) {
    return [
      fault(
        'zones',
        ['network', 'zones'],
        `This account's zones in ${spec.region} are ${available.join(', ')}, and the file asks for ${String(network.zones)}.`,
        'Ask for zones that it has.',
      ),
    ];
  }
  await memory.set({ zones, machineCidr: network.cidr });
  return checkOfferings(zones, demands, offerings);
}
