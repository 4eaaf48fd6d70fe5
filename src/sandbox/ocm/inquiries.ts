import { randomBytes } from 'node:crypto';
import { type Context, Hono } from 'hono';
import { operators, policies, regions, versions } from './catalog.js';
import { visible } from './lookup.js';
import type { Ocm, OidcConfig } from './model.js';
import { oidcConfigCreate, thumbprintInquiry } from './requests.js';
import { oidcView } from './views.js';
import { body, type Env, found, newId, page, refuseUnless } from './wire.js';

/** What OCM offers, and OIDC configurations. */
export function inquiryRoutes(ocm: Ocm): Hono<Env> {
  const configOf = (c: Context<Env>, id: string): OidcConfig =>
    found(
      visible(c, ocm.oidcConfigs).find((config) => config.id === id),
      `OIDC config '${id}'`,
    );

  return new Hono<Env>()
    .get('/versions', (c) => page(c, 'VersionList', versions, 'search', 'order', 'product'))
    .get('/cloud_providers/aws/regions', (c) => page(c, 'CloudRegionList', regions))
    .get('/cloud_providers/aws/regions/:id', (c) =>
      c.json(
        found(
          regions.find(({ id }) => id === c.req.param('id')),
          'Region',
        ),
      ),
    )
    .get('/aws_inquiries/sts_policies', (c) => page(c, 'STSPoliciesList', policies))
    .get('/aws_inquiries/sts_credential_requests', (c) => {
      refuseUnless(c.req.query('is_hypershift') === 'true', 'The simulator has only hosted control planes');
      const requests = operators.map(({ key, namespace, name, serviceAccounts, minVersion = '' }) => ({
        kind: 'STSOperator',
        name: key,
        operator: { namespace, name, service_accounts: serviceAccounts, min_version: minVersion, max_version: '' },
      }));
      return page(c, 'STSCredentialRequestList', requests, 'is_hypershift');
    })
    .post('/aws_inquiries/oidc_thumbprint', async (c) => {
      const { id, thumbprint } = configOf(c, (await body(c, thumbprintInquiry)).oidc_config_id);
      return c.json({ kind: 'OidcThumbprint', oidc_config_id: id, thumbprint });
    })
    .get('/oidc_configs', (c) => page(c, 'OidcConfigList', visible(c, ocm.oidcConfigs).map(oidcView)))
    .post('/oidc_configs', async (c) => {
      await body(c, oidcConfigCreate);
      const id = newId();
      const config = {
        id,
        organization: c.var.organization,
        issuer: `oidc.sandbox.test/${id}`,
        thumbprint: randomBytes(20).toString('hex'),
        created: new Date().toISOString(),
      };
      ocm.oidcConfigs.set(id, config);
      return c.json(oidcView(config), 201);
    })
    .get('/oidc_configs/:id', (c) => c.json(oidcView(configOf(c, c.req.param('id')))))
    .delete('/oidc_configs/:id', (c) => {
      const config = configOf(c, c.req.param('id'));
      refuseUnless(
        ![...ocm.clusters.values()].some((cluster) => cluster.oidc === config),
        `There are clusters using OIDC config '${config.id}'`,
      );
      ocm.oidcConfigs.delete(config.id);
      return c.body(null, 204);
    });
}
