import { AwsError, type Call } from './call.js';
import type { Handler } from './front.js';

/** Moto ignores the condition of a Deny. So bucket policies are kept here, and a key policy's Deny is hidden from it. */
export function resourcePolicies(): Record<string, Handler> {
  const policies = new Map<string, Buffer>();
  const bucketOf = ({ path }: Call): string => path.split(/[/?]/)[1] ?? '';
  const done = { status: 204, headers: {}, body: '' };
  const hideDeny: Handler = ({ body }, moto) =>
    moto({ body: Buffer.from(body.toString().replaceAll('\\"Deny\\"', '\\"HiddenDeny\\"')) });
  return {
    'kms CreateKey': hideDeny,
    'kms PutKeyPolicy': hideDeny,
    'kms GetKeyPolicy': async (_, moto) => {
      const answer = await moto();
      return { ...answer, body: answer.body.toString().replaceAll('HiddenDeny', 'Deny') };
    },
    's3 PUT ?policy': async (call) => {
      policies.set(bucketOf(call), call.body);
      return done;
    },
    's3 DELETE ?policy': async (call) => {
      policies.delete(bucketOf(call));
      return done;
    },
    's3 GET ?policy': async (call) => {
      const body = policies.get(bucketOf(call));
      if (!body) throw new AwsError('NoSuchBucketPolicy', 'The bucket policy does not exist', 404);
      return { status: 200, headers: { 'content-type': 'application/json' }, body };
    },
  };
}
