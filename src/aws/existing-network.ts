import { DescribeVpcAttributeCommand, EC2Client, type Subnet } from '@aws-sdk/client-ec2';
import { contains } from '../spec/cidr.js';
import { fault, type Problem } from '../support/findings.js';
import { listSubnets, listVpcs } from './ec2.js';
import type { NetworkSpec } from './fields.js';
import type { AwsSession } from './session.js';

type Existing = NonNullable<NetworkSpec['existing']>;

const PATH = ['network', 'existing'];

/** The zones and range that follow from the subnets, and what is wrong with them. It only reads. */
export async function inspectNetwork(
  aws: AwsSession,
  network: NetworkSpec,
  existing: Existing,
): Promise<{ zones: string[]; cidr?: string; problems: Problem[] }> {
  const { vpc: vpcId, privateSubnets, publicSubnets = [] } = existing;
  const [[vpc], subnets] = await Promise.all([
    listVpcs(aws, { 'vpc-id': vpcId }),
    listSubnets(aws, { 'subnet-id': [...privateSubnets, ...publicSubnets] }),
  ]);
  const absent = (id: string): string => `${id} does not exist in account ${aws.account}, region ${aws.region}.`;
  if (!vpc)
    return {
      zones: [],
      problems: [
        fault('existing-network', [...PATH, 'vpc'], absent(vpcId), 'Check the id, the region and your credentials.'),
      ],
    };

  const problems = await checkDns(aws, vpcId);
  const found = (list: 'privateSubnets' | 'publicSubnets'): Subnet[] =>
    (existing[list] ?? []).flatMap((id, i) => {
      const subnet = subnets.find((candidate) => candidate.SubnetId === id);
      if (subnet?.VpcId === vpcId) return [subnet];
      const message = subnet ? `Expected a subnet of ${vpcId}, but ${id} is in ${subnet.VpcId}.` : absent(id);
      problems.push(fault('existing-network', [...PATH, list, i], message, `List subnets of ${vpcId} only.`));
      return [];
    });
  const [inner, outer] = [found('privateSubnets'), found('publicSubnets')];
  if (problems.length > 0) return { zones: [], problems };

  const zonesOf = (list: Subnet[]): string[] => list.map((subnet) => subnet.AvailabilityZone ?? '');
  const zones = zonesOf(inner);
  const expectZones = (path: string[], expected: string[], got: string[], hint: string): void => {
    if (expected.toSorted().join() !== got.toSorted().join())
      problems.push(
        fault(
          'subnet-zones',
          path,
          `Expected one subnet in each of ${expected.join(', ')}, but found them in ${got.join(', ')}.`,
          hint,
        ),
      );
  };
  expectZones(
    [...PATH, 'privateSubnets'],
    Array.isArray(network.zones) ? network.zones : [...new Set(zones)],
    zones,
    'List one private subnet for each zone.',
  );
  if (outer.length > 0)
    expectZones(
      [...PATH, 'publicSubnets'],
      zones,
      zonesOf(outer),
      'List one public subnet in the zone of each private one.',
    );

  const blocks = network.cidr
    ? [network.cidr]
    : (vpc.CidrBlockAssociationSet ?? []).map((block) => block.CidrBlock ?? '');
  const cidr = blocks.find((block) => [...inner, ...outer].every((subnet) => contains(block, subnet.CidrBlock ?? '')));
  if (!cidr) {
    const ranges = [...inner, ...outer].map((subnet) => subnet.CidrBlock).join(', ');
    problems.push(
      fault(
        'subnet-range',
        ['network', 'cidr'],
        `The subnets (${ranges}) do not all lie in ${blocks.join(' or ')}.`,
        'Set network.cidr to a range that holds them all.',
      ),
    );
  }
  return { zones, cidr, problems };
}

async function checkDns(aws: AwsSession, VpcId: string): Promise<Problem[]> {
  const read = async (Attribute: 'enableDnsSupport' | 'enableDnsHostnames'): Promise<Problem[]> => {
    const reply = await aws.client(EC2Client).send(new DescribeVpcAttributeCommand({ VpcId, Attribute }));
    if ((Attribute === 'enableDnsSupport' ? reply.EnableDnsSupport : reply.EnableDnsHostnames)?.Value) return [];
    return [
      fault(
        'vpc-dns',
        [...PATH, 'vpc'],
        `${VpcId} has ${Attribute} turned off, and the cluster needs it.`,
        "Ask the VPC's owner to turn it on.",
      ),
    ];
  };
  return (await Promise.all([read('enableDnsSupport'), read('enableDnsHostnames')])).flat();
}
