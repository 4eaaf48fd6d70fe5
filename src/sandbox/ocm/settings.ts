import { type Context, Hono } from 'hono';
import { apiUrlOf } from './lifecycle.js';
import { clusterOf, readyClusterOf } from './lookup.js';
import { type Cluster, isHosted, type Ocm } from './model.js';
import {
  autoscalerClassic,
  autoscalerHosted,
  breakGlass,
  externalAuth,
  imageMirror,
  imageMirrorPatch,
} from './requests.js';
import { withoutSecrets } from './views.js';
import { ApiError, body, type Env, found, newId, page, refuseUnless } from './wire.js';

const MINUTE_MS = 60_000;
const HOSTED_AUTOSCALER = {
  kind: 'ClusterAutoscaler',
  max_node_provision_time: '15m',
  max_pod_grace_period: 600,
  pod_priority_threshold: -10,
  resource_limits: { max_nodes_total: 500 },
};

/** The autoscaler, image mirrors, external authentication and break-glass credentials. */
export function settingRoutes(ocm: Ocm): Hono<Env> {
  const only = (c: Context<Env>, what: string, test: (cluster: Cluster) => unknown): Cluster => {
    const cluster = readyClusterOf(ocm, c);
    refuseUnless(test(cluster), `This is only for ${what}`);
    return cluster;
  };
  const hosted = (c: Context<Env>): Cluster => only(c, 'hosted control planes', ({ request }) => isHosted(request));
  const classic = (c: Context<Env>): Cluster => only(c, 'Classic clusters', ({ request }) => !isHosted(request));
  const external = (c: Context<Env>): Cluster =>
    only(c, 'clusters with external authentication', ({ request }) => request.external_auth_config?.enabled);
  const autoscalerOf = (cluster: Cluster): object =>
    found(cluster.autoscaler ?? (isHosted(cluster.request) ? HOSTED_AUTOSCALER : undefined), 'Autoscaler');
  const idOf = (c: Context<Env>): string => c.req.param('id') ?? '';

  return new Hono<Env>()
    .get('/autoscaler', (c) => c.json(autoscalerOf(clusterOf(ocm, c))))
    .post('/autoscaler', async (c) => {
      const cluster = classic(c);
      if (cluster.autoscaler) throw new ApiError(409, 'The autoscaler already exists');
      cluster.autoscaler = await body(c, autoscalerClassic);
      return c.json(cluster.autoscaler, 201);
    })
    .patch('/autoscaler', async (c) => {
      const cluster = readyClusterOf(ocm, c);
      cluster.autoscaler = {
        ...autoscalerOf(cluster),
        ...(await body<object>(c, isHosted(cluster.request) ? autoscalerHosted : autoscalerClassic)),
      };
      return c.json(cluster.autoscaler);
    })
    .delete('/autoscaler', (c) => {
      classic(c).autoscaler = undefined;
      return c.body(null, 204);
    })

    .get('/image_mirrors', (c) => page(c, 'ImageMirrorList', [...hosted(c).mirrors.values()]))
    .post('/image_mirrors', async (c) => {
      const { mirrors } = hosted(c);
      const mirror = { ...(await body(c, imageMirror)), id: newId() };
      if ([...mirrors.values()].some(({ source }) => source === mirror.source))
        throw new ApiError(409, `Source '${mirror.source}' is mirrored already`);
      mirrors.set(mirror.id, mirror);
      return c.json(mirror, 201);
    })
    .patch('/image_mirrors/:id', async (c) =>
      c.json(Object.assign(found(hosted(c).mirrors.get(idOf(c)), 'Image mirror'), await body(c, imageMirrorPatch))),
    )
    .delete(
      '/image_mirrors/:id',
      (c) => (found(hosted(c).mirrors.delete(idOf(c)) || undefined, 'Image mirror'), c.body(null, 204)),
    )

    .get('/external_auth_config/external_auths', (c) =>
      page(c, 'ExternalAuthList', [external(c).externalAuth ?? []].flat().map(withoutSecrets)),
    )
    .post('/external_auth_config/external_auths', async (c) => {
      const cluster = external(c);
      refuseUnless(!cluster.externalAuth, 'A cluster has at most one external authentication provider');
      cluster.externalAuth = await body(c, externalAuth);
      return c.json(withoutSecrets(cluster.externalAuth), 201);
    })
    .patch('/external_auth_config/external_auths/:id', async (c) => {
      const { externalAuth: present } = external(c);
      return c.json(
        withoutSecrets(
          Object.assign(
            found(present?.id === idOf(c) ? present : undefined, 'External authentication'),
            await body(c, externalAuth),
          ),
        ),
      );
    })

    .get('/break_glass_credentials', (c) =>
      page(
        c,
        'BreakGlassCredentialList',
        [...external(c).breakGlass.values()].map((credential) => ({ ...credential, kubeconfig: undefined })),
      ),
    )
    .post('/break_glass_credentials', async (c) => {
      const cluster = external(c);
      const { username, expiration_timestamp } = await body(c, breakGlass);
      const life = Date.parse(expiration_timestamp) - Date.now();
      refuseUnless(
        life >= 10 * MINUTE_MS && life <= 24 * 60 * MINUTE_MS,
        'The expiry must be from 10 minutes to 24 hours away',
      );
      const credential = {
        kind: 'BreakGlassCredential',
        id: newId(),
        username,
        expiration_timestamp,
        status: 'created',
      };
      const { cert, key } = await ocm.authority.issueClient(`system:customer-break-glass:${username}`);
      const user = { 'client-certificate-data': btoa(cert), 'client-key-data': btoa(key) };
      const kubeconfig = JSON.stringify({
        apiVersion: 'v1',
        kind: 'Config',
        clusters: [{ name: 'cluster', cluster: { server: apiUrlOf(cluster) } }],
        users: [{ name: 'admin', user }],
      });
      cluster.breakGlass.set(credential.id, credential);
      setTimeout(() => Object.assign(credential, { status: 'issued', kubeconfig }), ocm.conditions.settings.loginMs);
      return c.json(credential, 201);
    })
    .get('/break_glass_credentials/:id', (c) =>
      c.json(found(external(c).breakGlass.get(idOf(c)), 'Break-glass credential')),
    );
}
