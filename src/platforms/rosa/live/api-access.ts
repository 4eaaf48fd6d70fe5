import { EC2Client, ModifyVpcEndpointCommand, type VpcEndpoint } from '@aws-sdk/client-ec2';
import { isAlive, listEndpoints } from '../../../aws/ec2.js';
import { securityGroupOf } from '../../../aws/parts/sources.js';
import { NO_WORK, type Stage, workOf } from '../../../engine/stage.js';
import { MINUTE, NotYet, waitFor } from '../../../support/wait.js';
import { API_GROUP } from '../parts/groups.js';
import { isHosted } from '../spec.js';
import type { Rosa } from './context.js';

/** A hosted cluster's API endpoint admits only its own VPC. This adds our group beside the one that ROSA manages. */
export function apiAccessStage({ spec, aws, memory, stack }: Rosa): Stage {
  const findEndpoint = async (): Promise<VpcEndpoint | undefined> => {
    const { clusterId } = memory.get();
    return clusterId
      ? (await listEndpoints(aws, { 'tag:api.openshift.com/id': clusterId })).find(({ State }) => isAlive(State))
      : undefined;
  };
  return {
    name: 'api-access',
    needs: ['cluster'],
    // With no ranges the group has no rules, so it need not be taken off again.
    idle: () => !isHosted(spec) || spec.network.apiAccess.length === 0,
    plan: async (run) => {
      const group = stack.output<string>(securityGroupOf(API_GROUP));
      if ((await findEndpoint())?.Groups?.some(({ GroupId }) => GroupId === group)) return NO_WORK;
      const attach = async (): Promise<unknown> => {
        const { VpcEndpointId } = await waitFor(
          { ...run, what: "the API's VPC endpoint", timeoutMs: 10 * MINUTE },
          async () => (await findEndpoint()) ?? new NotYet('it does not exist yet'),
        );
        return aws.client(EC2Client).send(
          new ModifyVpcEndpointCommand({
            VpcEndpointId,
            AddSecurityGroupIds: [stack.need(securityGroupOf(API_GROUP))],
          }),
        );
      };
      return workOf([{ change: { action: 'create', address: 'api-endpoint/security-group' }, run: attach }]);
    },
  };
}
