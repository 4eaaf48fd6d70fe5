import { freeRanges } from '../spec/cidr.js';
import { SlipwayError } from '../support/errors.js';
import { listSubnets, listVpcs } from './ec2.js';
import { blocksOf } from './existing-network.js';
import { AwsSession } from './session.js';

/** For each range of a VPC, the parts that no subnet uses. */
export async function readFreeRanges(region: string, vpcId: string): Promise<{ block: string; free: string[] }[]> {
  const aws = await AwsSession.open(region);
  try {
    const [[vpc], subnets] = await Promise.all([
      listVpcs(aws, { 'vpc-id': vpcId }),
      listSubnets(aws, { 'vpc-id': vpcId }),
    ]);
    if (!vpc)
      throw new SlipwayError(
        'existing-network',
        `${vpcId} does not exist in account ${aws.account}, region ${region}.`,
        { hint: 'Check the id, the region and your credentials.' },
      );
    const used = subnets.flatMap((subnet) => subnet.CidrBlock ?? []);
    return blocksOf(vpc).map((block) => ({ block, free: freeRanges([block], used) }));
  } finally {
    await aws.close();
  }
}
