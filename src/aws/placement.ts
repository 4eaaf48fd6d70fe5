import {
  DescribeAvailabilityZonesCommand,
  EC2Client,
  paginateDescribeInstanceTypeOfferings,
} from '@aws-sdk/client-ec2';
import { GetParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { fault, type Path, type Problem } from '../support/findings.js';
import type { AwsSession } from './session.js';
import { allPages, filters } from './tags.js';

/** An instance type that must be on offer. */
export interface Demand {
  instanceType: string;
  /** The field that asks for it. */
  path: Path;
  /** A zone's name, the first zone, or else all of them. */
  zone?: string;
  firstZoneOnly?: boolean;
}

/** The zones of each instance type. */
export type Offerings = Map<string, Set<string>>;

export async function readOfferings(aws: AwsSession, demands: Demand[]): Promise<Offerings> {
  const types = [...new Set(demands.map((demand) => demand.instanceType))];
  const offerings: Offerings = new Map(types.map((type) => [type, new Set()]));
  // A filter takes at most 200 values.
  for (let from = 0; from < types.length; from += 200) {
    const request = {
      LocationType: 'availability-zone' as const,
      Filters: filters({ 'instance-type': types.slice(from, from + 200) }),
    };
    const found = await allPages(
      paginateDescribeInstanceTypeOfferings({ client: aws.client(EC2Client) }, request),
      (page) => page.InstanceTypeOfferings,
    );
    for (const { InstanceType = '', Location = '' } of found) offerings.get(InstanceType)?.add(Location);
  }
  return offerings;
}

/** The region's ordinary zones, by name. Local and Wavelength zones are left out. */
export async function readZones(aws: AwsSession): Promise<string[]> {
  const { AvailabilityZones = [] } = await aws
    .client(EC2Client)
    .send(new DescribeAvailabilityZonesCommand({ Filters: filters({ state: 'available' }) }));
  return AvailabilityZones.filter((zone) => zone.ZoneType === 'availability-zone')
    .map((zone) => zone.ZoneName ?? '')
    .sort();
}

/** The best `count` zones: first those that a pool names, then those that lack the fewest types. */
export function chooseZones(available: string[], count: number, demands: Demand[], offerings: Offerings): string[] {
  const rank = (zone: string): number =>
    demands.some((demand) => demand.zone === zone)
      ? -1
      : demands.filter((demand) => !demand.zone && !offerings.get(demand.instanceType)?.has(zone)).length;
  return available
    .toSorted((a, b) => rank(a) - rank(b))
    .slice(0, count)
    .sort();
}

export function checkOfferings(zones: string[], demands: Demand[], offerings: Offerings): Problem[] {
  return demands.flatMap(({ instanceType, path, zone, firstZoneOnly }) => {
    if (zone && !zones.includes(zone)) {
      return [
        fault(
          'pool-zone',
          [...path.slice(0, -1), 'zone'],
          `The cluster has no subnet in ${zone}; its zones are ${zones.join(', ')}.`,
          'Use one of those.',
        ),
      ];
    }
    const offered = offerings.get(instanceType) ?? new Set<string>();
    const lacking = (zone ? [zone] : zones.slice(0, firstZoneOnly ? 1 : undefined)).filter(
      (name) => !offered.has(name),
    );
    if (lacking.length === 0) return [];
    const hint =
      offered.size > 0
        ? `It is offered in ${[...offered].sort().join(', ')}: set the pool's zone or network.zones, or choose another type.`
        : 'No zone of this region offers it; check its spelling, or choose another type.';
    return [fault('instance-type', path, `${instanceType} is not offered in ${lacking.join(', ')}.`, hint)];
  });
}

export async function latestAmazonLinux(aws: AwsSession): Promise<string> {
  const Name = '/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64';
  return (await aws.client(SSMClient).send(new GetParameterCommand({ Name }))).Parameter?.Value ?? '';
}
