import pLimit from 'p-limit';
import { PRIVATE_SUBNETS } from '../../../aws/parts/sources.js';
import { checkOfferings, readOfferings } from '../../../aws/placement.js';
import type { Stage, StageRun } from '../../../engine/stage.js';
import { type Cluster, type NodePool, rawVersion, versionId } from '../../../ocm/types.js';
import { caution, fault, type Problem } from '../../../support/findings.js';
import { MINUTE, NotYet, waitFor } from '../../../support/wait.js';
import { checkPoolVersion } from '../pool-rules.js';
import { fewest, slotsOf } from '../pools.js';
import { nodePoolRequest } from '../requests.js';
import { clusterPath, isReady, type Rosa } from './context.js';
import { liveSize } from './node-pool-diff.js';
import { type PoolPlan, planPools } from './node-pool-plan.js';
import { poolDemands } from './preflight.js';

export function listNodePools({ ocm }: Rosa, cluster: Cluster): Promise<NodePool[]> {
  return ocm.list<NodePool>(`${clusterPath(cluster)}/node_pools`);
}

export function poolsStage(rosa: Rosa): Stage {
  const { spec, memory, stack } = rosa;
  return {
    name: 'pools',
    needs: ['cluster'],
    plan: async (run) => {
      const cluster = await rosa.cluster();
      const { zones, nodePools, version } = memory.get();
      // The pools of a cluster that is still installing are not ours to change yet, and count as still to be made.
      const live =
        cluster && (isReady(cluster) || Object.keys(nodePools).length > 0) ? await listNodePools(rosa, cluster) : [];
      const plan = planPools(slotsOf(spec, zones), live, nodePools, stack.output(PRIVATE_SUBNETS) ?? [], zones);
      const { versions, problems } = await checkNewPools(
        rosa,
        plan,
        rawVersion(cluster?.version) ?? version ?? spec.version,
        !!cluster,
      );
      const foreign = plan.foreign.map((id) =>
        caution(
          'foreign-pool',
          ['pools'],
          `The node pool ${id} was not made by Slipway, and is left alone.`,
          'Delete it with the rosa CLI if it is not wanted.',
        ),
      );
      return {
        changes: plan.changes,
        problems: [...problems, ...foreign],
        apply: cluster && (() => applyPools(rosa, cluster, plan, versions, run)),
      };
    },
  };
}

/** The version of each pool that gets a new node pool, and what stands in its way. */
async function checkNewPools(
  { spec, aws, catalog, memory }: Rosa,
  plan: PoolPlan,
  controlPlane: string,
  clusterExists: boolean,
): Promise<{ versions: Map<string, string>; problems: Problem[] }> {
  const pools = new Map(plan.creates.map(({ slot }) => [slot.poolName, slot.pool]));
  const versions = new Map<string, string>();
  const problems: Problem[] = [];
  for (const [name, { version }] of pools) {
    const resolved = version ? (await catalog.resolve(version, controlPlane))?.raw_id : controlPlane;
    const skew = version ? checkPoolVersion(name, version, controlPlane) : [];
    if (skew.length > 0) problems.push(...skew);
    else if (resolved) versions.set(name, resolved);
    else
      problems.push(
        fault(
          'version',
          ['pools', name, 'version'],
          `OCM does not offer ${version} in the ${spec.channel} channel.`,
          'Remove it, or choose one that "rosa list versions" shows.',
        ),
      );
  }
  // For a new cluster, preflight has chosen the zones by these very types.
  const demands = clusterExists ? poolDemands(spec, [...pools.keys()]) : [];
  return {
    versions,
    problems: [...problems, ...checkOfferings(memory.get().zones, demands, await readOfferings(aws, demands))],
  };
}

/** Adds room, waits for it, and only then takes room away. */
async function applyPools(
  rosa: Rosa,
  cluster: Cluster,
  plan: PoolPlan,
  versions: Map<string, string>,
  run: StageRun,
): Promise<void> {
  const { spec, ocm, memory, stack } = rosa;
  const path = `${clusterPath(cluster)}/node_pools`;
  const limit = pLimit(4);
  const patch = (shrinks: boolean): Promise<unknown> =>
    limit.map(
      plan.patches.filter((item) => item.shrinks === shrinks),
      ({ id, body }) => ocm.patch(`${path}/${id}`, body),
    );
  await memory.set({ nodePools: { ...memory.get().nodePools, ...plan.claims } });

  await limit.map(plan.creates, ({ slot, id }) => {
    const body = nodePoolRequest(
      slot,
      id,
      stack.need<string[]>(PRIVATE_SUBNETS)[slot.index] ?? '',
      versionId(versions.get(slot.poolName) ?? '', spec.channel),
    );
    let sent = false;
    return waitFor({ ...run, what: `OCM to accept the node pool ${id}`, timeoutMs: 2 * MINUTE }, async () => {
      // The reply to the last try may have been lost.
      if (sent && (await ocm.find(`${path}/${id}`))) return true;
      sent = true;
      return ocm.post(path, body);
    });
  });
  await patch(false);
  const shrinking = plan.patches.filter((item) => item.shrinks).map((item) => item.id);
  await waitForPools(
    rosa,
    cluster,
    plan.wanted.filter((id) => !shrinking.includes(id)),
    [],
    run,
  );
  if (shrinking.length + plan.deletes.length > 0) {
    await patch(true);
    for (const id of plan.deletes) await ocm.delete(`${path}/${id}`);
    await waitForPools(rosa, cluster, plan.wanted, plan.deletes, run);
  }
  await memory.set({ nodePools: plan.claims });
}

function waitForPools(
  rosa: Rosa,
  cluster: Cluster,
  wanted: string[],
  going: string[],
  run: StageRun,
): Promise<unknown> {
  return waitFor({ ...run, what: 'nodes', timeoutMs: 60 * MINUTE }, async () => {
    const live = new Map((await listNodePools(rosa, cluster)).map((pool) => [pool.id, pool]));
    const short = wanted.flatMap((id) => {
      const pool = live.get(id);
      const [have, need] = [pool?.status?.current_replicas ?? 0, pool ? fewest(liveSize(pool)) : 1];
      return have >= need
        ? []
        : [`${id} has ${have} of ${need}${pool?.status?.message ? ` (${pool.status.message})` : ''}`];
    });
    const reasons = [...short, ...going.filter((id) => live.has(id)).map((id) => `${id} is draining`)];
    return (
      reasons.length === 0 ||
      new NotYet(`${reasons.slice(0, 3).join('; ')}${reasons.length > 3 ? `; and ${reasons.length - 3} more` : ''}`)
    );
  });
}
