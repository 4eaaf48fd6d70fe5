import { DEFAULT_CIDR } from '../../aws/fields.js';
import { isGovCloud } from '../../aws/partition.js';
import { checkAws } from '../../aws/rules.js';
import { overlaps } from '../../spec/cidr.js';
import { type NamedRange, overlappingRanges, reservedRanges } from '../../spec/rules.js';
import { compareVersions } from '../../spec/versions.js';
import { caution, fault, type Problem } from '../../support/findings.js';
import { checkPools } from './pool-rules.js';
import { DEFAULT_POD_CIDR, DEFAULT_SERVICE_CIDR, type RosaSpec } from './spec.js';

const OLDEST_VERSION = '4.12';
const MAX_TAGS = 25;
const DOCKER_BRIDGE = '172.17.0.0/16';

const RESERVED = {
  '100.64.0.0/16': "OVN-Kubernetes' join switch",
  '100.88.0.0/16': "OVN-Kubernetes' transit switch",
  '169.254.0.0/17': "OVN-Kubernetes' masquerade addresses",
  '172.20.0.1/32': 'the internal address of the API server',
  '127.0.0.0/8': 'loopback',
  '224.0.0.0/3': 'multicast and future use',
};

export function checkRosa(spec: RosaSpec): Problem[] {
  return [
    ...checkAws(spec),
    ...checkRanges(spec, spec.network.cidr),
    ...checkPools(spec),
    ...checkSecurity(spec),
    ...checkLimits(spec),
  ];
}

/** `machineCidr` is unknown offline where it comes from an existing VPC, so preflight calls this again. */
export function checkRanges({ network }: RosaSpec, machineCidr: string | undefined): Problem[] {
  const range = (name: string, cidr: string, standard: string): NamedRange => ({
    path: ['network', name],
    cidr,
    isDefault: cidr === standard,
  });
  const ranges = [
    ...(machineCidr ? [range('cidr', machineCidr, DEFAULT_CIDR)] : []),
    range('podCidr', network.podCidr, DEFAULT_POD_CIDR),
    range('serviceCidr', network.serviceCidr, DEFAULT_SERVICE_CIDR),
  ];
  const problems = [...overlappingRanges(ranges), ...reservedRanges(ranges, RESERVED)];
  if (machineCidr && overlaps(machineCidr, DOCKER_BRIDGE)) {
    const message = `network.cidr (${machineCidr}) overlaps Docker's default bridge, ${DOCKER_BRIDGE}, so machines that run Docker may not reach the cluster.`;
    problems.push(caution('cidr-docker', ['network', 'cidr'], message, 'Choose another range if you can.'));
  }
  return problems;
}

function checkSecurity({ region, fips, topology, encryption }: RosaSpec): Problem[] {
  const ownKeysOff = Object.entries(encryption).filter(([, setting]) => setting === 'provider');
  if (!isGovCloud(region)) {
    if (!fips || encryption.cluster !== 'provider') return [];
    return [
      fault(
        'fips-key',
        ['encryption', 'cluster'],
        'FIPS mode encrypts etcd, which needs a customer-managed key.',
        'Use "create" or the ARN of a key.',
      ),
    ];
  }
  const forced = (path: string[], what: string, value: string): Problem =>
    fault('govcloud', path, `GovCloud clusters must have ${what}.`, `Remove the field, or set it to ${value}.`, [
      ['region'],
    ]);
  return [
    ...(fips ? [] : [forced(['fips'], 'FIPS mode', 'true')]),
    ...(topology === 'private' ? [] : [forced(['topology'], 'a private API', 'private')]),
    ...ownKeysOff.map(([name]) =>
      forced(['encryption', name], 'customer-managed keys', '"create" or the ARN of a key'),
    ),
  ];
}

function checkLimits({ version, tags, state }: RosaSpec): Problem[] {
  const problems: Problem[] = [];
  if (compareVersions(version, OLDEST_VERSION) < 0) {
    problems.push(
      fault(
        'version-floor',
        ['version'],
        `Hosted control planes need OpenShift ${OLDEST_VERSION} or later, but the version is ${version}.`,
        'Use a current version, such as 4.20.',
      ),
    );
  }
  const count = Object.keys(tags).length;
  if (count > MAX_TAGS)
    problems.push(
      fault('tag-count', ['tags'], `There are ${count} tags, and ROSA takes at most ${MAX_TAGS}.`, 'Remove some.'),
    );
  if (state.bucket && state.backend === 'local')
    problems.push(
      fault(
        'state-bucket',
        ['state', 'bucket'],
        'Local state uses no bucket.',
        'Remove state.bucket or state.backend.',
      ),
    );
  return problems;
}

export function checkRosaChange(before: RosaSpec, spec: RosaSpec): Problem[] {
  if (compareVersions(spec.version, before.version) >= 0) return [];
  return [
    fault(
      'downgrade',
      ['version'],
      `A cluster cannot go back from ${before.version} to ${spec.version}.`,
      `Use ${before.version} or later.`,
    ),
  ];
}
