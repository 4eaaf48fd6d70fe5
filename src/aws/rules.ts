import { duplicates } from '../spec/rules.js';
import { fault, formatPath, type Path, type Problem } from '../support/findings.js';
import { type AwsSpec, isKeyArn, MAX_ZONES } from './fields.js';
import { parseArn, partitionOf } from './partition.js';

/** The rules that hold for any cluster on AWS. */
export function checkAws(spec: AwsSpec): Problem[] {
  return [...checkZones(spec), ...checkExisting(spec), ...checkKeys(spec), ...checkTags(spec)];
}

export function checkZoneName(zone: string, path: Path, region: string): Problem[] {
  if (zone.slice(0, -1) === region) return [];
  return [
    fault('zone-region', path, `The zone ${zone} is not in the region ${region}.`, `Use a zone such as ${region}a.`, [
      ['region'],
    ]),
  ];
}

/** An ARN must be of the cluster's partition and, where it has a region, of its region. */
export function checkArn(arn: string, path: Path, region: string): Problem[] {
  const found = parseArn(arn);
  const refuse = (rule: string, message: string): Problem[] => [
    fault(rule, path, `${formatPath(path)} ${message}.`, `Use a resource that can be reached from ${region}.`, [
      ['region'],
    ]),
  ];
  if (found.partition !== partitionOf(region))
    return refuse(
      'arn-partition',
      `is in the partition ${found.partition}, but ${region} is in ${partitionOf(region)}`,
    );
  return found.region && found.region !== region
    ? refuse('arn-region', `is in ${found.region}, but the cluster is in ${region}`)
    : [];
}

function checkZones({ network: { zones }, region }: AwsSpec): Problem[] {
  if (!Array.isArray(zones)) return [];
  const path = ['network', 'zones'];
  return [...duplicates(zones, path), ...zones.flatMap((zone, i) => checkZoneName(zone, [...path, i], region))];
}

function checkExisting({ network, topology }: AwsSpec): Problem[] {
  if (!network.existing) return [];
  const { privateSubnets, publicSubnets = [] } = network.existing;
  const [privatePath, publicPath] = [
    ['network', 'existing', 'privateSubnets'],
    ['network', 'existing', 'publicSubnets'],
  ];
  const problems = [...duplicates(privateSubnets, privatePath), ...duplicates(publicSubnets, publicPath)];
  const count = privateSubnets.length;
  const zones = Array.isArray(network.zones) ? network.zones.length : network.zones;
  if (count < 1 || count > MAX_ZONES || (zones !== undefined && zones !== count)) {
    const expected = zones === undefined ? `1 to ${MAX_ZONES}` : `${zones} (network.zones)`;
    problems.push(
      fault(
        'subnet-count',
        privatePath,
        `Expected ${expected} private subnets, but found ${count}.`,
        'List one private subnet for each zone.',
      ),
    );
  }
  const wanted = topology === 'public' ? count : 0;
  if (publicSubnets.length !== wanted) {
    const hint =
      topology === 'public'
        ? 'List one public subnet for each private one.'
        : 'Remove publicSubnets, or set "topology: public".';
    problems.push(
      fault(
        'subnet-count',
        publicPath,
        `Expected ${wanted} public subnets for a ${topology} cluster, but found ${publicSubnets.length}.`,
        hint,
        [['topology']],
      ),
    );
  }
  for (const [i, subnet] of publicSubnets.entries()) {
    if (privateSubnets.includes(subnet))
      problems.push(
        fault(
          'duplicate-item',
          [...publicPath, i],
          `${subnet} is listed as both private and public.`,
          'Remove it from one list.',
        ),
      );
  }
  if (network.natGateways) {
    problems.push(
      fault(
        'existing-network',
        ['network', 'natGateways'],
        'Slipway makes no NAT gateways in an existing network.',
        'Remove network.natGateways.',
      ),
    );
  }
  return problems;
}

function checkKeys({ encryption, region }: AwsSpec): Problem[] {
  return Object.entries(encryption).flatMap(([name, setting]) =>
    isKeyArn(setting) ? checkArn(setting, ['encryption', name], region) : [],
  );
}

const RESERVED_TAG =
  /^(aws:|slipway:|red-hat($|-)|rosa_|operator_name|kubernetes\.io\/|karpenter\.sh\/|api\.openshift\.com\/|sigs\.k8s\.io\/|name$)/i;

function checkTags({ tags }: AwsSpec): Problem[] {
  const seen = new Map<string, string>();
  return Object.keys(tags).flatMap((key) => {
    const twin = seen.get(key.toLowerCase());
    seen.set(key.toLowerCase(), key);
    const refuse = (rule: string, message: string): Problem[] => [
      { ...fault(rule, ['tags', key], message, 'Use another key.'), atKey: true },
    ];
    if (twin)
      return refuse(
        'tag-duplicate',
        `The tags "${twin}" and "${key}" differ only in case, which IAM treats as one key.`,
      );
    return RESERVED_TAG.test(key)
      ? refuse('tag-reserved', `The tag "${key}" is set by AWS, the cluster or Slipway.`)
      : [];
  });
}
