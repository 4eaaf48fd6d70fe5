import { AwsError, type Call } from './call.js';
import type { Handler } from './front.js';

/** Moto takes a Deny whose condition is not met for a denial, so bucket policies are kept here and not enforced. */
export function bucketPolicies(): Record<string, Handler> {
  const policies = new Map<string, Buffer>();
  const bucketOf = ({ path }: Call): string => path.split(/[/?]/)[1] ?? '';
  const done = { status: 204, headers: {}, body: '' };
  return {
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
