import { DescribeKeyCommand, KMSClient } from '@aws-sdk/client-kms';
import { absentOn } from '../support/errors.js';
import { fault, type Problem } from '../support/findings.js';
import { type AwsSpec, isKeyArn, KEY_NAMES } from './fields.js';
import type { AwsSession } from './session.js';

/** Checks that each key which the file names by ARN can encrypt. */
export async function checkSuppliedKeys(aws: AwsSession, { encryption }: AwsSpec): Promise<Problem[]> {
  const supplied = KEY_NAMES.map((name) => [name, encryption[name]] as const).filter(([, setting]) =>
    isKeyArn(setting),
  );
  const checks = supplied.map(async ([name, KeyId]) => {
    const key = (
      await aws
        .client(KMSClient)
        .send(new DescribeKeyCommand({ KeyId }))
        .catch(absentOn('NotFoundException', 'AccessDeniedException'))
    )?.KeyMetadata;
    const trouble = !key
      ? 'does not exist, or is closed to you'
      : key.KeyState !== 'Enabled'
        ? `is in the state ${key.KeyState}`
        : key.KeySpec !== 'SYMMETRIC_DEFAULT' && 'is not symmetric';
    return trouble
      ? [
          fault(
            'kms-key',
            ['encryption', name],
            `The key ${KeyId} ${trouble}.`,
            'Name an enabled symmetric key, or use "create".',
          ),
        ]
      : [];
  });
  return (await Promise.all(checks)).flat();
}
