import { type Context, Hono } from 'hono';
import semverCompare from 'semver/functions/compare.js';
import { checkGroups, checkOffered } from './account-checks.js';
import { versionById } from './cluster-rules.js';
import { reconcilePool } from './lifecycle.js';
import { clusterOf, readyClusterOf } from './lookup.js';
import { type Cluster, isHosted, type Ocm, type Pool, type PoolRequest, rangeOf } from './model.js';
import { machinePoolCreate, machinePoolPatch, nodePoolCreate, nodePoolPatch } from './requests.js';
import { poolView } from './views.js';
import { ApiError, body, type Env, found, page, refuseUnless } from './wire.js';

/** The rules over all pools, as they would be with `changed` in place of the pool `id`. */
function checkTotals(cluster: Cluster, id: string, changed?: Pick<Pool, 'request' | 'zones'>): void {
  const all = [
    ...[...cluster.pools.values()].filter((pool) => !pool.deleted && pool.request.id !== id),
    ...(changed ? [changed] : []),
  ].map((pool) => pool.request);
  const sum = (count: (pool: PoolRequest) => number): number => all.reduce((total, pool) => total + count(pool), 0);
  if (changed) {
    const { min, max } = rangeOf(changed.request);
    refuseUnless(
      (changed.request.replicas === undefined) !== (changed.request.autoscaling === undefined),
      "Exactly one of 'replicas' and 'autoscaling' is required",
    );
    refuseUnless(min <= max, 'The minimum is above the maximum');
    refuseUnless(
      min % changed.zones.length === 0 && max % changed.zones.length === 0,
      'A pool in several zones needs a multiple of their number',
    );
  }
  const limit = isHosted(cluster.request) ? 500 : 249;
  refuseUnless(sum((pool) => rangeOf(pool).max) <= limit, `A cluster has at most ${limit} nodes`);
  refuseUnless(
    !cluster.pools.has(id) || sum((pool) => (pool.taints?.length ? 0 : rangeOf(pool).min)) >= 2,
    'A cluster needs at least 2 nodes without taints',
  );
}

async function newNodePool(c: Context<Env>, cluster: Cluster): Promise<Pool> {
  const request = await body(c, nodePoolCreate);
  const zone = cluster.privateSubnets.get(request.subnet);
  refuseUnless(zone, `Subnet '${request.subnet}' is not a private subnet of the cluster`);
  const version = request.version ? versionById(request.version.id) : cluster.version;
  const minor = (raw: string): number => Number(raw.split('.')[1]);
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
  return {
    request,
    version,
    zones: [zone],
    instanceType: request.aws_node_pool.instance_type,
    groups: request.aws_node_pool.additional_security_group_ids,
    nodes: 0,
    deleted: false,
  };
}

async function newMachinePool(c: Context<Env>, cluster: Cluster): Promise<Pool> {
  const request = await body(c, machinePoolCreate);
  const all = cluster.request.nodes.availability_zones;
  refuseUnless(
    !request.availability_zones || (all.length > 1 && all.includes(request.availability_zones[0] ?? '')),
    'A single zone can be chosen only among those of a multi-zone cluster',
  );
  return {
    request,
    version: cluster.version,
    zones: request.availability_zones ?? all,
    instanceType: request.instance_type,
    groups: request.aws?.additional_security_group_ids,
    nodes: 0,
    deleted: false,
  };
}

/** Node pools for a hosted cluster, or machine pools for a Classic one. */
export function poolRoutes(ocm: Ocm, hosted: boolean): Hono<Env> {
  const poolOf = (cluster: Cluster, id: string): Pool => found(cluster.pools.get(id), `Pool '${id}'`);

  return new Hono<Env>()
    .use(async (c, next) => {
      refuseUnless(
        isHosted(clusterOf(ocm, c).request) === hosted,
        `This cluster has no ${hosted ? 'node' : 'machine'} pools`,
      );
      await next();
    })
    .get('/', (c) => {
      const cluster = clusterOf(ocm, c);
      return page(
        c,
        hosted ? 'NodePoolList' : 'MachinePoolList',
        [...cluster.pools.values()].map((pool) => poolView(cluster, pool)),
      );
    })
    .post('/', async (c) => {
      const cluster = readyClusterOf(ocm, c);
      const pool = await (hosted ? newNodePool : newMachinePool)(c, cluster);
      const [{ id }, aws] = [pool.request, ocm.aws(cluster.request.region.id)];
      await checkOffered(aws, pool.instanceType, pool.zones);
      await checkGroups(aws, cluster.vpcId, pool.groups);
      if (cluster.pools.has(id)) throw new ApiError(409, `Pool '${id}' already exists`);
      checkTotals(cluster, id, pool);
      cluster.pools.set(id, pool);
      reconcilePool(ocm, cluster, pool);
      return c.json(poolView(cluster, pool), 201);
    })
    .get('/:id', (c) => c.json(poolView(clusterOf(ocm, c), poolOf(clusterOf(ocm, c), c.req.param('id')))))
    .patch('/:id', async (c) => {
      const cluster = readyClusterOf(ocm, c);
      const pool = poolOf(cluster, c.req.param('id'));
      const patch = hosted ? await body(c, nodePoolPatch) : await body(c, machinePoolPatch);
      const resized =
        patch.replicas !== undefined || patch.autoscaling ? { replicas: undefined, autoscaling: undefined } : {};
      const request = { ...pool.request, ...resized, ...patch, id: pool.request.id } as PoolRequest;
      checkTotals(cluster, request.id, { ...pool, request });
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

/** Those that come with the cluster. On HCP there is one for each private subnet, in no order that a client may rely on. */
export function firstPools({ request, privateSubnets, version }: Omit<Cluster, 'pools'>): Map<string, Pool> {
  const { nodes, aws } = request;
  const [range, instanceType, size] = [
    nodes.autoscale_compute,
    nodes.compute_machine_type?.id ?? 'm5.xlarge',
    nodes.compute_root_volume?.aws.size ?? 300,
  ];
  const groups = aws.additional_compute_security_group_ids;
  const common = { version, instanceType, groups, nodes: 0, deleted: false };
  if (!isHosted(request)) {
    const scale = range ? { autoscaling: range } : { replicas: nodes.compute };
    return new Map([
      [
        'worker',
        {
          ...common,
          zones: nodes.availability_zones,
          request: {
            id: 'worker',
            ...scale,
            instance_type: instanceType,
            root_volume: { aws: { size } },
            aws: { additional_security_group_ids: groups },
          },
        },
      ],
    ]);
  }
  const share = (total: number): number => total / privateSubnets.size;
  const scale = range
    ? { autoscaling: { min_replica: share(range.min_replicas), max_replica: share(range.max_replicas) } }
    : { replicas: share(nodes.compute ?? 0) };
  const aws_node_pool = {
    instance_type: instanceType,
    root_volume: { size },
    ec2_metadata_http_tokens: aws.ec2_metadata_http_tokens ?? 'optional',
    additional_security_group_ids: groups,
  };
  return new Map(
    [...privateSubnets].toReversed().map(([subnet, zone], i) => {
      const id = privateSubnets.size === 1 ? 'workers' : `workers-${i}`;
      return [id, { ...common, zones: [zone], request: { id, subnet, ...scale, aws_node_pool } }];
    }),
  );
}
