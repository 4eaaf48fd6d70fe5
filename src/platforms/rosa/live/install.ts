import { CLUSTER_KEY, PRIVATE_SUBNETS, PUBLIC_SUBNETS } from '../../../aws/parts/sources.js';
import type { StageRun } from '../../../engine/stage.js';
import { OcmError } from '../../../ocm/client.js';
import type { Cluster } from '../../../ocm/types.js';
import { SlipwayError } from '../../../support/errors.js';
import { MINUTE, NotYet, waitFor } from '../../../support/wait.js';
import { operatorRoleName } from '../names.js';
import { clusterRequest } from '../requests.js';
import type { Rosa } from './context.js';
import { rememberCluster, troubleOf } from './find-cluster.js';
import { hashPassword, readPassword } from './password.js';
import { roleArn } from './variables.js';

/** Validation errors share one code, so only their text tells that IAM may not have settled. */
const IAM_NOT_SETTLED = /assum|AccessDenied|NoSuchEntity|not authorized|role.* (not be found|not found|not exist)/i;

export async function createCluster(rosa: Rosa, run: StageRun): Promise<void> {
  const { spec, aws, ocm, memory, stack } = rosa;
  const { version, zones, machineCidr, roles, operators, oidc } = memory.get();
  if (!version || !machineCidr || !roles || !oidc) {
    throw new SlipwayError('missing-output', 'The stages before the cluster have not run yet.', {
      hint: 'Run "slipway up" without --only.',
    });
  }
  const secret = await readPassword(rosa);
  const body = clusterRequest(spec, {
    account: aws.account,
    creatorArn: aws.principalArn,
    version,
    zones,
    machineCidr,
    privateSubnets: stack.need(PRIVATE_SUBNETS),
    publicSubnets: stack.need(PUBLIC_SUBNETS),
    keyArn: spec.encryption.cluster === 'provider' ? undefined : stack.need(CLUSTER_KEY),
    oidcConfigId: oidc.id,
    roles,
    operatorRoles: operators.map(({ namespace, name }) => ({
      namespace,
      name,
      role_arn: roleArn(aws, operatorRoleName(spec, namespace, name)),
    })),
    passwordHash: await hashPassword(secret.password),
  });

  const send = async (): Promise<Cluster> => {
    await ocm.ask('/clusters', body, { dryRun: true });
    await memory.set({
      clusterRequested: true,
      clusterId: undefined,
      passwordVersion: secret.version,
      nodePools: {},
      protected: false,
    });
    return ocm.post<Cluster>('/clusters', body).catch(async (error: unknown) => {
      if (error instanceof OcmError && !error.transient && !(await rosa.cluster()))
        await memory.set({ clusterRequested: false });
      throw error;
    });
  };
  // Each round looks first, since the reply to an earlier POST may have been lost.
  const cluster = await waitFor({ ...run, what: 'OCM to accept the cluster', timeoutMs: 3 * MINUTE }, async () => {
    try {
      return (await rosa.cluster()) ?? (await send());
    } catch (error) {
      if (error instanceof OcmError && error.status < 500 && IAM_NOT_SETTLED.test(error.reason ?? ''))
        return new NotYet(error.reason ?? '');
      throw error;
    }
  });
  await rememberCluster(rosa, cluster);
}

/** An error for a cluster that will never become ready by itself. */
export function hopeless(cluster: Cluster): SlipwayError | undefined {
  const said = troubleOf(cluster);
  if (cluster.state === 'error') {
    return new SlipwayError('install-failed', `The cluster is in the error state${said ? `: ${said}` : '.'}`, {
      hint: 'Run "slipway down", fix the cause, and run "slipway up" again.',
    });
  }
  if (cluster.state === 'uninstalling')
    return new SlipwayError('uninstalling', 'The cluster is being removed.', {
      hint: 'Run "slipway down" to finish that, then "slipway up".',
    });
  if (cluster.state === 'hibernating')
    return new SlipwayError('hibernating', 'The cluster is hibernating.', {
      hint: 'Resume it with "rosa resume cluster".',
    });
  return undefined;
}

export async function waitUntilReady(rosa: Rosa, run: StageRun): Promise<Cluster> {
  const ready = await waitFor({ ...run, what: 'the control plane', timeoutMs: 60 * MINUTE }, async () => {
    const cluster = await rosa.cluster();
    if (!cluster)
      throw new SlipwayError('cluster-gone', 'The cluster was deleted while it installed.', {
        hint: 'Run "slipway up" again.',
      });
    const failure = hopeless(cluster);
    if (failure) throw failure;
    if (cluster.state !== 'ready')
      return new NotYet([cluster.state ?? 'unknown', troubleOf(cluster)].filter(Boolean).join(', '));
    return cluster.api?.url ? cluster : new NotYet('it has no API address yet');
  });
  await rememberCluster(rosa, ready);
  return ready;
}
