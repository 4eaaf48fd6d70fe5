import { Hono } from 'hono';
import semverCompare from 'semver/functions/compare.js';
import { checkOffered } from './account-checks.js';
import { versionById } from './cluster-rules.js';
import { reconcilePool } from './lifecycle.js';
import { clusterOf, readyClusterOf } from './lookup.js';
import type { Cluster, Ocm, Pool } from './model.js';
import { type NodePoolRequest, nodePoolCreate, nodePoolPatch } from './requests.js';
import { poolView } from './views.js';
import { ApiError, body, type Env, found, page, refuseUnless } from './wire.js';

/** The rules over all pools, as they would be with `changed` in place of the pool `id`. */
function checkTotals(cluster: Cluster, id: string, changed?: NodePoolRequest): void {
  const others = [...cluster.pools.values()]
    .filter((pool) => !pool.deleted && pool.request.id !== id)
    .map((pool) => pool.request);
  const all = changed ? [...others, changed] : others;
  const sum = (count: (pool: NodePoolRequest) => number): number => all.reduce((total, pool) => total + count(pool), 0);
  if (changed) {
    refuseUnless(
      (changed.replicas === undefined) !== (changed.autoscaling === undefined),
      "Exactly one of 'replicas' and 'autoscaling' is required",
    );
    refuseUnless(
      (changed.autoscaling?.min_replica ?? 0) <= (changed.autoscaling?.max_replica ?? 0),
      'The minimum is above the maximum',
    );
  }
  refuseUnless(
    sum((pool) => pool.autoscaling?.max_replica ?? pool.replicas ?? 0) <= 500,
    'A cluster has at most 500 nodes',
  );
  const adding = !cluster.pools.has(id);
  refuseUnless(
    adding || sum((pool) => (pool.taints?.length ? 0 : (pool.autoscaling?.min_replica ?? pool.replicas ?? 0))) >= 2,
    'A cluster needs at least 2 nodes without taints',
  );
}

export function nodePoolRoutes(ocm: Ocm): Hono<Env> {
  const poolOf = (cluster: Cluster, id: string): Pool => found(cluster.pools.get(id), `Node pool '${id}'`);
  const minor = (raw: string): number => Number(raw.split('.')[1]);

  return new Hono<Env>()
    .get('/', (c) => {
      const cluster = clusterOf(ocm, c);
      return page(
        c,
        'NodePoolList',
        [...cluster.pools.values()].map((pool) => poolView(cluster, pool)),
      );
    })
    .post('/', async (c) => {
      const cluster = readyClusterOf(ocm, c);
      const request = await body(c, nodePoolCreate);
      const zone = cluster.privateSubnets.get(request.subnet);
      refuseUnless(zone, `Subnet '${request.subnet}' is not a private subnet of the cluster`);
      const version = request.version ? versionById(request.version.id) : cluster.version;
      refuseUnless(
        version.channel_group === cluster.version.channel_group,
        "The version must be of the cluster's channel group",
      );
      refuseUnless(
        semverCompare(version.raw_id, cluster.version.raw_id) <= 0,
        'A node pool cannot be newer than the control plane',
      );
      refuseUnless(
        minor(cluster.version.raw_id) - minor(version.raw_id) <= 2,
        'A node pool cannot be more than 2 minors behind the control plane',
      );
      await checkOffered(ocm.aws(cluster.request.region.id), request.aws_node_pool.instance_type, [zone]);
      if (cluster.pools.has(request.id)) throw new ApiError(409, `Node pool '${request.id}' already exists`);
      checkTotals(cluster, request.id, request);
      const pool = { request, version, zone, nodes: 0, deleted: false };
      cluster.pools.set(request.id, pool);
      reconcilePool(ocm, cluster, pool);
      return c.json(poolView(cluster, pool), 201);
    })
    .get('/:id', (c) => c.json(poolView(clusterOf(ocm, c), poolOf(clusterOf(ocm, c), c.req.param('id')))))
    .patch('/:id', async (c) => {
      const cluster = readyClusterOf(ocm, c);
      const pool = poolOf(cluster, c.req.param('id'));
      const patch = await body(c, nodePoolPatch);
      const resized =
        patch.replicas !== undefined || patch.autoscaling ? { replicas: undefined, autoscaling: undefined } : {};
      const request = { ...pool.request, ...resized, ...patch, id: pool.request.id };
      checkTotals(cluster, request.id, request);
      pool.request = request;
      reconcilePool(ocm, cluster, pool);
      return c.json(poolView(cluster, pool));
    })
    .delete('/:id', (c) => {
      const cluster = readyClusterOf(ocm, c);
      const pool = poolOf(cluster, c.req.param('id'));
      checkTotals(cluster, pool.request.id);
      pool.deleted = true;
      reconcilePool(ocm, cluster, pool);
      return c.body(null, 204);
    });
}
