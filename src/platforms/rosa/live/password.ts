import { randomInt } from 'node:crypto';
import {
  CreateSecretCommand,
  DeleteSecretCommand,
  DescribeSecretCommand,
  GetSecretValueCommand,
  RestoreSecretCommand,
  SecretsManagerClient,
} from '@aws-sdk/client-secrets-manager';
import { genSalt, hash } from 'bcryptjs';
import { CLUSTER_TAG } from '../../../aws/parts/provider.js';
import { INFRASTRUCTURE_KEY } from '../../../aws/parts/sources.js';
import { fromTagList, toTagList } from '../../../aws/tags.js';
import { NO_WORK, type Stage, workOf } from '../../../engine/stage.js';
import { absentOn, SlipwayError } from '../../../support/errors.js';
import { fault } from '../../../support/findings.js';
import { tryJson } from '../../../support/json.js';
import { Secret } from '../../../support/secret.js';
import { MINUTE, NotYet, waitFor } from '../../../support/wait.js';
import { UID_TAG } from '../../../terraform/part.js';
import { ADMIN_USER, passwordSecretName } from '../names.js';
import type { Rosa } from './context.js';

const ALPHABET = 'ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz23456789';

/** 28 characters, with each class that OCM demands. */
export function generatePassword(): Secret {
  for (;;) {
    const text = Array.from({ length: 28 }, () => ALPHABET[randomInt(ALPHABET.length)]).join('');
    if ([/[A-Z]/, /[a-z]/, /\d/].every((kind) => kind.test(text))) return new Secret(text);
  }
}

/** `$2a$` is what the rosa CLI sends. It differs from `$2b$` only for passwords of over 255 bytes. */
export async function hashPassword(password: Secret): Promise<string> {
  return hash(password.reveal(), (await genSalt(10)).replace('$2b$', '$2a$$'));
}

export function ownTags({ spec, record }: Rosa): Record<string, string> {
  return { ...spec.tags, [CLUSTER_TAG]: spec.name, [UID_TAG]: record.uid };
}

export async function readPassword({ spec, aws }: Rosa): Promise<{ password: Secret; version: string }> {
  const SecretId = passwordSecretName(spec);
  const stored = await aws
    .client(SecretsManagerClient)
    .send(new GetSecretValueCommand({ SecretId }))
    .catch(absentOn('ResourceNotFoundException', 'InvalidRequestException'));
  const password = (tryJson(stored?.SecretString ?? '') as { password?: unknown } | undefined)?.password;
  if (typeof password === 'string') return { password: new Secret(password), version: stored?.VersionId ?? '' };
  throw new SlipwayError(
    'password',
    `The secret ${SecretId} ${stored ? 'is not JSON with a "password"' : 'is gone'}.`,
    {
      hint: stored ? 'Restore its previous version.' : 'Run "slipway up" to make it again.',
    },
  );
}

/** What can be known of the secret without reading it. */
export async function describePassword(
  rosa: Rosa,
): Promise<{ ours: boolean; deleted: boolean; version?: string } | undefined> {
  const command = new DescribeSecretCommand({ SecretId: passwordSecretName(rosa.spec) });
  const secret = await rosa.aws.client(SecretsManagerClient).send(command).catch(absentOn('ResourceNotFoundException'));
  if (!secret) return undefined;
  const version = Object.entries(secret.VersionIdsToStages ?? {}).find(([, stages]) =>
    stages.includes('AWSCURRENT'),
  )?.[0];
  return { ours: fromTagList(secret.Tags)[UID_TAG] === rosa.record.uid, deleted: !!secret.DeletedDate, version };
}

/** The admin password. It goes through the SDK, and so never into Terraform state. */
export function passwordStage(rosa: Rosa): Stage {
  const secrets = rosa.aws.client(SecretsManagerClient);
  const name = passwordSecretName(rosa.spec);
  const address = `secret/${name}`;
  const create = (): Promise<unknown> =>
    secrets.send(
      new CreateSecretCommand({
        Name: name,
        Description: `The administrator of the cluster ${rosa.spec.name}`,
        KmsKeyId: rosa.stack.output<string>(INFRASTRUCTURE_KEY),
        SecretString: JSON.stringify({ username: ADMIN_USER, password: generatePassword().reveal() }),
        Tags: toTagList(ownTags(rosa)),
      }),
    );

  return {
    name: 'password',
    needs: ['infrastructure'],
    plan: async () => {
      const secret = await describePassword(rosa);
      if (!secret) return workOf([{ change: { action: 'create', address }, run: create }]);
      if (!secret.ours)
        return {
          changes: [],
          problems: [
            fault(
              'name-in-use',
              ['name'],
              `The secret ${name} exists, and is not this cluster's.`,
              'Delete it, or choose another name for the cluster.',
            ),
          ],
        };
      if (!secret.deleted) return NO_WORK;
      return workOf([
        {
          change: { action: 'update', address, detail: 'cancels its deletion' },
          run: () => secrets.send(new RestoreSecretCommand({ SecretId: name })),
        },
      ]);
    },
    planRemoval: async (run) => {
      if (!(await describePassword(rosa))?.ours) return NO_WORK;
      // A recovery window would block the name for a week, to keep the password of a cluster that is gone.
      const remove = (): Promise<unknown> =>
        secrets.send(new DeleteSecretCommand({ SecretId: name, ForceDeleteWithoutRecovery: true }));
      return workOf([{ change: { action: 'delete', address }, run: remove }], () =>
        waitFor(
          { ...run, what: 'the secret to go', timeoutMs: 5 * MINUTE },
          async () => !(await describePassword(rosa)) || new NotYet('Secrets Manager is deleting it'),
        ),
      );
    },
  };
}
