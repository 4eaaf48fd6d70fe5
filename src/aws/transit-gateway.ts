import { DescribeTransitGatewaysCommand, EC2Client } from '@aws-sdk/client-ec2';
import { caution, fault, type Problem } from '../support/findings.js';
import type { NetworkSpec } from './fields.js';
import type { AwsSession } from './session.js';

const PATH = ['network', 'transitGateway'];

/** For a VPC that we are to attach. */
export async function checkTransitGateway(
  aws: AwsSession,
  { transitGateway: id, existing }: NetworkSpec,
): Promise<Problem[]> {
  if (!id || existing) return [];
  const command = new DescribeTransitGatewaysCommand({ Filters: [{ Name: 'transit-gateway-id', Values: [id] }] });
  const gateway = (await aws.client(EC2Client).send(command)).TransitGateways?.find(({ State }) =>
    /available|modifying/.test(State ?? ''),
  );
  if (!gateway) {
    const message = `${id} is not available in ${aws.region}, or is not shared with this account.`;
    return [fault('transit-gateway', PATH, message, 'Check the id, and accept its share in AWS RAM.')];
  }
  if (gateway.OwnerId === aws.account || gateway.Options?.AutoAcceptSharedAttachments === 'enable') return [];
  const message = `The account ${gateway.OwnerId} must accept each attachment to ${id}, and until then AWS refuses routes to it.`;
  return [caution('transit-gateway', PATH, message, 'When "up" stops there, have it accepted and run "up" again.')];
}
