import type { ClusterStatus, PoolStatus } from '../../../engine/platform.js';
import { rawVersion } from '../../../ocm/types.js';
import { fewest, most } from '../pools.js';
import { isReady, type Rosa } from './context.js';
import { troubleOf } from './find-cluster.js';
import { liveSize } from './node-pool-diff.js';
import { ownerOf } from './node-pool-plan.js';
import { listNodePools } from './node-pools.js';

export async function readStatus(rosa: Rosa): Promise<ClusterStatus> {
  const cluster = await rosa.cluster();
  if (!cluster) return { state: 'absent', healthy: false, pools: [] };
  const owned = rosa.memory.get().nodePools;
  const live = isReady(cluster) ? await listNodePools(rosa, cluster) : [];
  const pools = new Map<string, PoolStatus>();
  for (const nodePool of live) {
    const name = ownerOf(nodePool.id, owned) ?? nodePool.id;
    const { ready, min, max } = pools.get(name) ?? { ready: 0, min: 0, max: 0 };
    const size = liveSize(nodePool);
    pools.set(name, {
      name,
      ready: ready + (nodePool.status?.current_replicas ?? 0),
      min: min + fewest(size),
      max: max + most(size),
    });
  }
  return {
    state: cluster.state ?? 'unknown',
    healthy:
      isReady(cluster) &&
      live.every((nodePool) => (nodePool.status?.current_replicas ?? 0) >= fewest(liveSize(nodePool))),
    id: cluster.id,
    version: rawVersion(cluster.version),
    topology: cluster.api?.listening && (cluster.api.listening === 'internal' ? 'private' : 'public'),
    apiUrl: cluster.api?.url || undefined,
    consoleUrl: cluster.console?.url || undefined,
    message: troubleOf(cluster),
    pools: [...pools.values()].sort((a, b) => a.name.localeCompare(b.name)),
  };
}
