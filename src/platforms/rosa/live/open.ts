import { join } from 'node:path';
import { locateOnAws } from '../../../aws/locate.js';
import { S3Store } from '../../../aws/s3-store.js';
import { AwsSession } from '../../../aws/session.js';
import { keptVolumes } from '../../../aws/volumes.js';
import { LocalStore } from '../../../engine/local-store.js';
import type { Deployment, OpenOptions } from '../../../engine/platform.js';
import { ClusterRecord, clusterKeys } from '../../../engine/record.js';
import type { Stage } from '../../../engine/stage.js';
import { ACCOUNTS, OcmClient } from '../../../ocm/client.js';
import { ocmEnvironment } from '../../../ocm/environment.js';
import type { Account } from '../../../ocm/types.js';
import { SlipwayError } from '../../../support/errors.js';
import { homeDir } from '../../../support/paths.js';
import { Stack } from '../../../terraform/stack.js';
import { rosaRoot } from '../parts/root.js';
import type { RosaSpec } from '../spec.js';
import { accountStage } from './account.js';
import { adminStage } from './admin.js';
import { Catalog } from './catalog.js';
import { clusterStage } from './cluster.js';
import { memorySchema, type Rosa } from './context.js';
import { findCluster } from './find-cluster.js';
import { Gateway } from './gateway.js';
import { loginStage, storageStage } from './in-cluster.js';
import { poolsStage } from './node-pools.js';
import { oidcStage } from './oidc.js';
import { passwordStage } from './password.js';
import { preflight } from './preflight.js';
import { readStatus } from './status.js';
import { leftoversStage, snapshotsStage, unlessVpcInUse } from './teardown.js';
import { rootVariables } from './variables.js';

export function refuseOtherAccount(spec: RosaSpec, aws: AwsSession): void {
  if (!spec.aws.account || spec.aws.account === aws.account) return;
  throw new SlipwayError(
    'wrong-account',
    `The file pins the AWS account ${spec.aws.account}, but your credentials are for ${aws.account} (${aws.arn}).`,
    {
      hint: 'Switch profile, for example with AWS_PROFILE.',
    },
  );
}

function stagesOf(rosa: Rosa, gateway: Gateway): Stage[] {
  return [
    accountStage(rosa),
    oidcStage(rosa),
    unlessVpcInUse(rosa, rosa.stack.phase('infrastructure', ['oidc'], ['keys', 'data', 'network', 'identity'])),
    passwordStage(rosa),
    leftoversStage(rosa),
    clusterStage(rosa),
    // It needs only the network, so it is built while the cluster installs.
    rosa.stack.phase('access', [], ['access']),
    poolsStage(rosa),
    adminStage(rosa),
    loginStage(gateway),
    storageStage(rosa, gateway),
    snapshotsStage(rosa),
  ];
}

export async function openRosa(spec: RosaSpec, options: OpenOptions): Promise<Deployment> {
  const ocm = await OcmClient.open(ocmEnvironment(spec.region), options.signal);
  const [signedIn, known] = await Promise.allSettled([
    AwsSession.open(spec.region),
    ocm.get<Account>(`${ACCOUNTS}/current_account`),
  ]);
  const aws = signedIn.status === 'fulfilled' ? signedIn.value : undefined;
  try {
    if (signedIn.status === 'rejected') throw signedIn.reason;
    if (known.status === 'rejected') throw known.reason;
    refuseOtherAccount(spec, signedIn.value);
    return deploymentOf(spec, options, signedIn.value, ocm, known.value);
  } catch (error) {
    await Promise.all([ocm.close(), aws?.close()]);
    throw error;
  }
}

function deploymentOf(
  spec: RosaSpec,
  options: OpenOptions,
  aws: AwsSession,
  ocm: OcmClient,
  account: Account,
): Deployment {
  const keys = clusterKeys(spec.name);
  const store =
    spec.state.backend === 'local'
      ? new LocalStore(join(homeDir(), 'state', `${aws.account}-${spec.region}`))
      : new S3Store(aws, spec.state.bucket, spec.tags);
  const record = new ClusterRecord(store, keys.record);
  const memory = record.section('rosa', memorySchema);
  const stack = new Stack({
    root: rosaRoot(spec),
    variables: () => rootVariables(spec, aws, record.uid, memory.get()),
    backend: store.backend(keys.state),
    credentials: aws,
    locate: locateOnAws(aws, () => record.uid),
    record,
    clusterExists: () => memory.get().clusterRequested,
    ...options,
  });
  const cluster: Rosa['cluster'] = () => findCluster({ spec, ocm, memory });
  const rosa: Rosa = {
    ...options,
    spec,
    aws,
    ocm,
    catalog: new Catalog(ocm, spec.channel, aws.partition),
    account,
    store,
    record,
    memory,
    stack,
    cluster,
  };
  const gateway = new Gateway(rosa);

  return {
    who: aws.arn,
    target: `AWS account ${aws.account}, ${spec.region}`,
    store,
    record,
    stages: stagesOf(rosa, gateway),
    verify: async () => {
      const now = { account: aws.account, organization: account.organization.id, ocmUrl: ocm.signIn.url };
      const { owner = now } = memory.get();
      if (owner.account !== now.account || owner.organization !== now.organization) {
        const spell = (side: typeof now): string =>
          `AWS account ${side.account} and organization ${side.organization} at ${side.ocmUrl}`;
        throw new SlipwayError(
          'wrong-account',
          `The cluster belongs to ${spell(owner)}, but you are signed in to ${spell(now)}.`,
          { hint: 'Sign in as its owner.' },
        );
      }
      await memory.set({ owner });
    },
    preflight: () => preflight(rosa),
    recover: ({ progress }) => stack.recover(progress),
    created: () => memory.get().clusterRequested,
    status: () => readStatus(rosa),
    connect: () => gateway.access(),
    kept: async () => [
      ...(await stack.kept()),
      ...(await keptVolumes(aws, { uid: record.uid, infraIds: memory.get().infraIds })),
    ],
    close: async () => {
      await Promise.all([gateway.close(), stack.close()]);
      await Promise.all([ocm.close(), aws.close()]);
    },
  };
}
