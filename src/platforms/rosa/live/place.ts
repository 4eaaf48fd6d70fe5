import { inspectNetwork, type NetworkNeeds } from '../../../aws/existing-network.js';
import { zoneCount } from '../../../aws/fields.js';
import { checkOfferings, chooseZones, type Demand, readOfferings, readZones } from '../../../aws/placement.js';
import { fault, type Problem } from '../../../support/findings.js';
import { fewest, most, sizeOf, zonesSpanned } from '../pools.js';
import { checkRanges } from '../rules.js';
import { isHosted, type RosaSpec } from '../spec.js';
import type { Rosa } from './context.js';

export function poolDemands(spec: RosaSpec, names = Object.keys(spec.pools)): Demand[] {
  return Object.entries(spec.pools)
    .filter(([name]) => names.includes(name))
    .map(([name, { instanceType, zone }]) => ({ instanceType, zone, path: ['pools', name, 'instanceType'] }));
}

/** For each private subnet: its share of the nodes, and room for load balancers and Classic's own machines. */
function addressesNeeded(spec: RosaSpec): NetworkNeeds['addresses'] {
  const nodes = (count: typeof most): number =>
    Object.entries(spec.pools).reduce(
      (sum, [name, pool]) => sum + Math.ceil(count(sizeOf(spec, name, pool)) / zonesSpanned(spec, pool)),
      0,
    );
  const others = 8 + (isHosted(spec) ? 0 : Math.ceil(7 / zoneCount(spec.network)));
  return { least: others + nodes(fewest), most: others + nodes(most) };
}

/** Preflight for the network: chooses the zones, and reads what follows from an existing VPC. */
export async function place({ spec, aws, memory, record }: Rosa): Promise<Problem[]> {
  const { network, access } = spec;
  const jumpHost = access.jumpHost
    ? [{ instanceType: access.jumpHostType, path: ['access', 'jumpHostType'], firstZoneOnly: true }]
    : [];
  const demands = [...poolDemands(spec), ...jumpHost];
  const [offerings, available, existing] = await Promise.all([
    readOfferings(aws, demands),
    readZones(aws),
    network.existing && inspectNetwork(aws, spec, { uid: record.uid, addresses: addressesNeeded(spec) }),
  ]);
  const facts = existing?.facts;
  if (existing && !facts) return existing.problems;
  const problems = [
    ...(existing?.problems ?? []),
    ...(facts && !network.cidr ? checkRanges(spec, facts.machineCidr) : []),
  ];

  const count = zoneCount(network);
  const earlier = memory.get().zones;
  // Subnets may stand in the zones of an earlier, unfinished run.
  const stillFit = earlier.length === count && checkOfferings(earlier, demands, offerings).length === 0;
  const zones =
    facts?.zones ??
    (Array.isArray(network.zones)
      ? network.zones
      : stillFit
        ? earlier
        : chooseZones(available, count, demands, offerings));
  if (zones.length < count || zones.some((zone) => !available.includes(zone))) {
    return [
      ...problems,
      fault(
        'zones',
        ['network', 'zones'],
        `This account's zones in ${spec.region} are ${available.join(', ')}, and the cluster needs ${zones.length < count ? count : zones.join(', ')}.`,
        'Ask for zones that it has.',
      ),
    ];
  }
  const nat = zones.flatMap(
    (zone) => (facts?.natGateways.find((gateway) => gateway.zone === zone) ?? facts?.natGateways[0])?.id ?? [],
  );
  await memory.set({
    zones,
    machineCidr: facts?.machineCidr ?? network.cidr,
    primaryCidr: facts?.primaryCidr ?? network.cidr,
    gateways: facts && { nat, internet: facts.internetGateway, s3: facts.s3Endpoint },
  });
  return [...problems, ...checkOfferings(zones, demands, offerings)];
}

/** The file may name the zones that were chosen for it, but no others. */
export function checkSameZones({ spec: { network }, memory }: Rosa): Problem[] {
  const built = memory.get().zones;
  if (!Array.isArray(network.zones) || network.zones.toSorted().join() === built.toSorted().join()) return [];
  return [
    fault(
      'frozen-field',
      ['network', 'zones'],
      `The cluster is in ${built.join(', ')}, and its zones cannot change.`,
      'List those zones, or give their count.',
    ),
  ];
}
