import { CreatePolicyCommand } from '@aws-sdk/client-iam';
import { ACCOUNT } from '../descriptor.js';
import type { ClientsFor } from './clients.js';
import type { Handler } from './front.js';

const NAME = 'ROSAKarpenterControllerPolicy';
const [AS_AWS, AS_OURS] = ['aws', ACCOUNT].map((owner) => `arn:aws:iam::${owner}:policy/service-role/${NAME}`) as [
  string,
  string,
];

/** One of AWS's policies is newer than Moto. An empty policy of the account stands in for it, under AWS's ARN. */
export function newerPolicies(clientsFor: () => ClientsFor): Record<string, Handler> {
  const translate: Handler = async ({ body, region }, moto) => {
    const request = body.toString().replace(encodeURIComponent(AS_AWS), encodeURIComponent(AS_OURS));
    if (request.includes(NAME)) {
      const PolicyDocument = JSON.stringify({
        Version: '2012-10-17',
        Statement: [{ Effect: 'Allow', Action: 'sts:GetCallerIdentity', Resource: '*' }],
      });
      await clientsFor()(region)
        .iam.send(new CreatePolicyCommand({ PolicyName: NAME, Path: '/service-role/', PolicyDocument }))
        .catch(() => {});
    }
    const answer = await moto({ body: Buffer.from(request) });
    return { ...answer, body: answer.body.toString().replaceAll(AS_OURS, AS_AWS) };
  };
  return {
    'iam AttachRolePolicy': translate,
    'iam DetachRolePolicy': translate,
    'iam ListAttachedRolePolicies': translate,
  };
}
