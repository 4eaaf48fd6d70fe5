import { type Context, Hono } from 'hono';
import { ACCOUNT } from '../descriptor.js';
import { label } from './requests.js';
import { ACCOUNTS, ApiError, body, type Env, found, type Organization, page, refuseUnless } from './wire.js';

function organizationOf(c: Context<Env>): Organization {
  if (c.req.param('organization') !== c.var.organization.id)
    throw new ApiError(403, 'Account is not authorized for this organization');
  return c.var.organization;
}

function labelView({ id, labels }: Organization, key: string): object {
  return {
    kind: 'Label',
    id: key,
    href: `${ACCOUNTS}/organizations/${id}/labels/${key}`,
    key,
    value: found(labels.get(key), `Label '${key}'`),
    organization_id: id,
    internal: false,
  };
}

async function setLabel(c: Context<Env>): Promise<object> {
  const organization = organizationOf(c);
  const { key, value } = await body(c, label);
  const accounts = key === 'sts_ocm_role' ? value.split(',').map((arn) => arn.split(':')[4]) : [];
  refuseUnless(new Set(accounts).size === accounts.length, 'Only one role can be linked for each AWS account');
  organization.labels.set(key, value);
  return labelView(organization, key);
}

/** The account management API. */
export const accountRoutes: Hono<Env> = new Hono<Env>()
  .get('/current_account', (c) => {
    const { organization, username } = c.var;
    return c.json({
      kind: 'Account',
      id: `${organization.id}-account`,
      username,
      organization: { kind: 'Organization', id: organization.id, external_id: organization.externalId },
    });
  })
  .get('/organizations/:organization/quota_cost', (c) => {
    const cloud_accounts =
      c.req.query('fetchCloudAccounts') === 'true'
        ? [{ cloud_account_id: ACCOUNT, cloud_provider_id: 'aws' }]
        : undefined;
    const quota = {
      quota_id: 'cluster|byoc|moa|marketplace',
      organization_id: organizationOf(c).id,
      allowed: 2000,
      consumed: 0,
      cloud_accounts,
    };
    return page(c, 'QuotaCostList', [quota], 'search', 'fetchCloudAccounts');
  })
  .post('/organizations/:organization/labels', async (c) => c.json(await setLabel(c), 201))
  .get('/organizations/:organization/labels/:key', (c) => c.json(labelView(organizationOf(c), c.req.param('key'))))
  .patch('/organizations/:organization/labels/:key', async (c) => {
    labelView(organizationOf(c), c.req.param('key'));
    return c.json(await setLabel(c));
  });
