import { randomUUID } from 'node:crypto';
import { Hono, type MiddlewareHandler } from 'hono';
import { OCM_CLIENT } from '../descriptor.js';
import type { Conditions } from '../settings.js';
import { ApiError, type Env, type Organization } from './wire.js';

export const OFFLINE_TOKEN = 'sandbox-offline-token';
/** A service account of another organization, with the same secret. */
export const STRANGER = 'stranger';

/** Red Hat's single sign-on: it grants tokens, and lets them expire. */
export function createSso(conditions: Conditions): { app: Hono; authenticate: MiddlewareHandler<Env> } {
  const home: Organization = { id: '2sandboxorganization0000001', externalId: '11111111', labels: new Map() };
  const other: Organization = { id: '2sandboxorganization0000002', externalId: '22222222', labels: new Map() };
  const grants = new Map<string, { organization: Organization; username: string; expires: number }>();
  const refreshTokens = new Set([OFFLINE_TOKEN]);

  const grant = (organization: Organization, username: string): object => {
    const { tokenLifeMs } = conditions.settings;
    const expires = Date.now() + tokenLifeMs;
    const parts = [{ alg: 'none' }, { typ: 'Bearer', exp: Math.floor(expires / 1000), jti: randomUUID() }];
    const token = `${parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.')}.sandbox`;
    grants.set(token, { organization, username, expires });
    return { access_token: token, token_type: 'Bearer', expires_in: Math.ceil(tokenLifeMs / 1000) };
  };

  const app = new Hono().post('/realms/redhat-external/protocol/openid-connect/token', async (c) => {
    const form = c.req.header('content-type')?.includes('x-www-form-urlencoded')
      ? Object.fromEntries(new URLSearchParams(await c.req.text()))
      : {};
    if (form.grant_type === 'client_credentials') {
      const basic = c.req.header('authorization')?.replace(/^Basic /, '');
      const [id, secret] = basic
        ? Buffer.from(basic, 'base64').toString().split(':')
        : [form.client_id, form.client_secret];
      const organization = id === OCM_CLIENT.id ? home : id === STRANGER ? other : undefined;
      if (organization && secret === OCM_CLIENT.secret) return c.json(grant(organization, `service-account-${id}`));
      return c.json(
        { error: 'unauthorized_client', error_description: 'Invalid client or Invalid client credentials' },
        401,
      );
    }
    if (form.grant_type !== 'refresh_token')
      return c.json({ error: 'unsupported_grant_type', error_description: 'Unsupported grant_type' }, 400);
    const { refresh_token: used = '', client_id } = form;
    if (!refreshTokens.has(used) || (client_id !== 'cloud-services' && client_id !== 'console-dot')) {
      return c.json({ error: 'invalid_grant', error_description: 'Invalid refresh token' }, 400);
    }
    const next = `sandbox-refresh-${randomUUID()}`;
    if (used !== OFFLINE_TOKEN) refreshTokens.delete(used);
    refreshTokens.add(next);
    return c.json({ ...grant(home, 'sandbox-user'), refresh_token: next });
  });

  const authenticate: MiddlewareHandler<Env> = async (c, next) => {
    const granted = grants.get(c.req.header('authorization')?.replace(/^Bearer /, '') ?? '');
    if (!granted) throw new ApiError(401, "Request doesn't contain a valid bearer token");
    if (granted.expires <= Date.now()) throw new ApiError(401, 'Bearer token is expired');
    c.set('organization', granted.organization);
    c.set('username', granted.username);
    c.set('pageSize', conditions.settings.pageSize);
    await next();
  };
  return { app, authenticate };
}
