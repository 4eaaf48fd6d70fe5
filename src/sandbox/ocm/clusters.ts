import { randomUUID } from 'node:crypto';
import { Hono } from 'hono';
import { checkIdentity, checkKeys, checkSubnets } from './account-checks.js';
import { versions } from './catalog.js';
import { checkBilling, checkCluster } from './cluster-rules.js';
import { addProvider } from './identity.js';
import { install, uninstall } from './lifecycle.js';
import { clusterOf, readyClusterOf, visible } from './lookup.js';
import type { Cluster, Ocm, Pool } from './model.js';
import { clusterCreate, clusterPatch, deleteProtection, ingressPatch } from './requests.js';
import { clusterView, hrefOf } from './views.js';
import { body, type Env, found, newId, page, query, refuseUnless } from './wire.js';

/** One for each private subnet, in no order that a client may rely on. */
function firstPools({ request: { nodes, aws }, privateSubnets, version }: Omit<Cluster, 'pools'>): Map<string, Pool> {
  const share = (total: number): number => total / privateSubnets.size;
  const range = nodes.autoscale_compute;
  const pools = [...privateSubnets].toReversed().map(
    ([subnet, zone], i): Pool => ({
      version,
      zone,
      nodes: 0,
      deleted: false,
      request: {
        id: privateSubnets.size === 1 ? 'workers' : `workers-${i}`,
        subnet,
        ...(range
          ? { autoscaling: { min_replica: share(range.min_replicas), max_replica: share(range.max_replicas) } }
          : { replicas: share(nodes.compute ?? 0) }),
        aws_node_pool: {
          instance_type: nodes.compute_machine_type?.id ?? 'm5.xlarge',
          root_volume: nodes.compute_root_volume?.aws ?? { size: 300 },
          ec2_metadata_http_tokens: aws.ec2_metadata_http_tokens ?? 'optional',
          additional_security_group_ids: aws.additional_compute_security_group_ids,
        },
      },
    }),
  );
  return new Map(pools.map((pool) => [pool.request.id, pool]));
}

export function clusterRoutes(ocm: Ocm): Hono<Env> {
  const ingressView = (cluster: Cluster): object => ({
    kind: 'Ingress',
    href: `${hrefOf(cluster)}/ingresses/${cluster.ingress.id}`,
    default: true,
    dns_name: `apps.rosa.${cluster.domain}`,
    ...cluster.ingress,
  });

  return new Hono<Env>()
    .get('/', (c) => page(c, 'ClusterList', visible(c, ocm.clusters).map(clusterView), 'search', 'order'))
    .post('/', async (c) => {
      const { dryRun } = query(c, 'dryRun');
      const request = await body(c, clusterCreate);
      const { organization } = c.var;
      const version = checkCluster(request);
      const oidc = visible(c, ocm.oidcConfigs).find(({ id }) => id === request.aws.sts.oidc_config.id);
      refuseUnless(oidc, `OIDC config '${request.aws.sts.oidc_config.id}' does not exist`);
      const aws = ocm.aws(request.region.id);
      await checkIdentity(aws, request, organization, oidc);
      await checkKeys(aws, request);
      const placement = await checkSubnets(aws, request);
      refuseUnless(
        !visible(c, ocm.clusters).some((other) => other.request.name === request.name),
        `A cluster named '${request.name}' already exists`,
      );
      if (dryRun === 'true') return c.body(null, 204);

      const base: Omit<Cluster, 'pools'> = {
        ...placement,
        id: newId(),
        externalId: randomUUID(),
        organization,
        request,
        version,
        oidc,
        created: new Date().toISOString(),
        domain: `${request.domain_prefix ?? (request.name.length <= 15 ? request.name : `c${newId(14)}`)}.${newId(4)}.p3.sandbox.test`,
        state: 'validating',
        protected: false,
        // Outside GovCloud the ingress is public unless the request says otherwise, which is the reading to be safe from.
        ingress: {
          id: newId(4),
          listening:
            request.ingresses?.items[0]?.listening ??
            (request.region.id.startsWith('us-gov-') ? 'internal' : 'external'),
        },
        providers: new Map(),
        groups: {
          'cluster-admins': new Set(request.htpasswd?.users.items.map((user) => user.username)),
          'dedicated-admins': new Set(),
        },
        queue: Promise.resolve(),
      };
      const cluster = { ...base, pools: firstPools(base) };
      if (request.htpasswd) await addProvider(ocm, cluster, 'cluster-admin', request.htpasswd.users.items);
      ocm.clusters.set(cluster.id, cluster);
      install(ocm, cluster);
      return c.json(clusterView(cluster), 201);
    })
    .get('/:cluster', (c) => c.json(clusterView(clusterOf(ocm, c))))
    .patch('/:cluster', async (c) => {
      const cluster = readyClusterOf(ocm, c);
      const { api, version, aws } = await body(c, clusterPatch);
      const moved = versions.find(
        ({ raw_id, channel_group }) => raw_id === cluster.version.raw_id && channel_group === version?.channel_group,
      );
      refuseUnless(
        !version || moved,
        `Version '${cluster.version.raw_id}' is not in channel group '${version?.channel_group}'`,
      );
      if (aws) checkBilling(aws.billing_account_id);
      cluster.version = moved ?? cluster.version;
      Object.assign(cluster.request, api && { api });
      Object.assign(cluster.request.aws, aws);
      return c.json(clusterView(cluster));
    })
    .delete('/:cluster', (c) => {
      query(c);
      const cluster = clusterOf(ocm, c);
      refuseUnless(!cluster.protected, `Delete-protection has been activated on cluster '${cluster.id}'`);
      if (cluster.state !== 'uninstalling') uninstall(ocm, cluster);
      return c.body(null, 204);
    })
    .get('/:cluster/delete_protection', (c) => c.json({ enabled: clusterOf(ocm, c).protected }))
    .patch('/:cluster/delete_protection', async (c) => {
      const cluster = clusterOf(ocm, c);
      cluster.protected = (await body(c, deleteProtection)).enabled;
      return c.json({ enabled: cluster.protected });
    })
    .get('/:cluster/ingresses', (c) => page(c, 'IngressList', [ingressView(clusterOf(ocm, c))]))
    .patch('/:cluster/ingresses/:id', async (c) => {
      const cluster = readyClusterOf(ocm, c);
      const ingress = found(
        [cluster.ingress].find(({ id }) => id === c.req.param('id')),
        'Ingress',
      );
      ingress.listening = (await body(c, ingressPatch)).listening;
      return c.json(ingressView(cluster));
    });
}
