import {
  CreateSecretCommand,
  DeleteSecretCommand,
  DescribeSecretCommand,
  GetSecretValueCommand,
  PutSecretValueCommand,
  RestoreSecretCommand,
  SecretsManagerClient,
} from '@aws-sdk/client-secrets-manager';
import type { StageRun, Step } from '../engine/stage.js';
import { absentOn, SlipwayError } from '../support/errors.js';
import { Secret } from '../support/secret.js';
import { MINUTE, NotYet, waitFor } from '../support/wait.js';
import { UID_TAG } from '../terraform/part.js';
import type { AwsSession } from './session.js';
import { fromTagList, toTagList } from './tags.js';

export interface SecretState {
  arn: string;
  deleted: boolean;
  version?: string;
}

/** One of a cluster's secrets in Secrets Manager. It goes through the SDK, and so never into Terraform state. */
export class OwnSecret {
  readonly address: string;
  readonly #client: SecretsManagerClient;

  /** `tags` holds the cluster's uid. */
  constructor(
    aws: AwsSession,
    readonly name: string,
    private readonly tags: Record<string, string>,
  ) {
    this.address = `secret/${name}`;
    this.#client = aws.client(SecretsManagerClient);
  }

  /** What can be known without reading it. Throws if the name is somebody else's. */
  async describe(): Promise<SecretState | undefined> {
    const state = await this.#describe();
    if (!state || state.ours) return state;
    throw new SlipwayError('name-in-use', `The secret ${this.name} exists, and is not this cluster's.`, {
      hint: 'Delete it, or choose another name for the cluster.',
    });
  }

  async read(): Promise<{ value: Secret; version: string }> {
    const stored = await this.#client
      .send(new GetSecretValueCommand({ SecretId: this.name }))
      .catch(absentOn('ResourceNotFoundException', 'InvalidRequestException'));
    if (stored?.SecretString) return { value: new Secret(stored.SecretString), version: stored.VersionId ?? '' };
    throw new SlipwayError('secret-missing', `The secret ${this.name} is gone.`, {
      hint: 'Run "slipway up" to make it again.',
    });
  }

  async write(value: Secret, KmsKeyId: string | undefined): Promise<void> {
    const state = await this.describe();
    const SecretString = value.reveal();
    if (state?.deleted) await this.#restore();
    if (state) await this.#client.send(new PutSecretValueCommand({ SecretId: this.name, SecretString }));
    else
      await this.#client.send(
        new CreateSecretCommand({ Name: this.name, KmsKeyId, SecretString, Tags: toTagList(this.tags) }),
      );
    // A read straight after a write may not see it.
    await waitFor({ what: `the secret ${this.name}`, timeoutMs: 2 * MINUTE }, async () => {
      return (
        (await this.read().catch(absentOn('secret-missing')))?.value.reveal() === SecretString ||
        new NotYet('it cannot be read yet')
      );
    });
  }

  /** The steps that make it exist. A value that is there, or can be had back, is kept. */
  async ensure(make: () => Promise<Secret>, key: () => string | undefined): Promise<Step[]> {
    const { address } = this;
    const state = await this.describe();
    if (!state) return [{ change: { action: 'create', address }, run: async () => this.write(await make(), key()) }];
    return state.deleted
      ? [{ change: { action: 'update', address, detail: 'cancels its deletion' }, run: () => this.#restore() }]
      : [];
  }

  async removal(run: StageRun): Promise<Step[]> {
    return (await this.#describe())?.ours
      ? [{ change: { action: 'delete', address: this.address }, run: () => this.remove(run) }]
      : [];
  }

  /** A recovery window would block the name for a week, to keep a secret that no longer opens anything. */
  async remove(run: StageRun): Promise<void> {
    if (!(await this.#describe())?.ours) return;
    await this.#client.send(new DeleteSecretCommand({ SecretId: this.name, ForceDeleteWithoutRecovery: true }));
    await waitFor(
      { ...run, what: `the secret ${this.name} to go`, timeoutMs: 5 * MINUTE },
      async () => !(await this.#describe()) || new NotYet('Secrets Manager is deleting it'),
    );
  }

  async #restore(): Promise<void> {
    await this.#client.send(new RestoreSecretCommand({ SecretId: this.name }));
  }

  async #describe(): Promise<(SecretState & { ours: boolean }) | undefined> {
    const secret = await this.#client
      .send(new DescribeSecretCommand({ SecretId: this.name }))
      .catch(absentOn('ResourceNotFoundException'));
    if (!secret) return undefined;
    const version = Object.entries(secret.VersionIdsToStages ?? {}).find(([, stages]) =>
      stages.includes('AWSCURRENT'),
    )?.[0];
    return {
      arn: secret.ARN ?? '',
      ours: fromTagList(secret.Tags)[UID_TAG] === this.tags[UID_TAG],
      deleted: !!secret.DeletedDate,
      version,
    };
  }
}
