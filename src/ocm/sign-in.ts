import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import { absentOn, SlipwayError } from '../support/errors.js';
import { tryJson } from '../support/json.js';
import { Secret } from '../support/secret.js';
import type { OcmEnvironment } from './environment.js';

export interface SignIn {
  url: string;
  tokenUrl: string;
  clientId: string;
  clientSecret?: Secret;
  refreshToken?: Secret;
  accessToken?: Secret;
  /** For people: where this came from. */
  source: string;
  /** How to get a fresh one. */
  hint: string;
}

const text = z.string().optional();
const savedSchema = z.object({
  url: text,
  token_url: text,
  client_id: text,
  client_secret: text,
  refresh_token: text,
  access_token: text,
});

const secret = (value: string | undefined): Secret | undefined =>
  value?.trim() ? new Secret(value.trim()) : undefined;

/** The claims of a JWT, unverified. A refresh token may be opaque, and then has none. */
export function claimsOf(token: Secret): { typ?: string; exp?: number } {
  return tryJson(Buffer.from(token.reveal().split('.')[1] ?? '', 'base64url').toString()) ?? {};
}

/** A service account or a token from the environment, or else what `rosa login` saved. */
export async function findSignIn(environment: OcmEnvironment): Promise<SignIn> {
  const { OCM_URL, OCM_TOKEN_URL, OCM_CLIENT_ID, OCM_CLIENT_SECRET, OCM_TOKEN, ROSA_TOKEN } = process.env;
  const url = checked('OCM_URL', OCM_URL || environment.url);
  const base = {
    url,
    tokenUrl: checked('OCM_TOKEN_URL', OCM_TOKEN_URL || environment.tokenUrl),
    clientId: OCM_CLIENT_ID || environment.clientId,
  };
  const hint = `Set OCM_CLIENT_ID and OCM_CLIENT_SECRET, set OCM_TOKEN to a token from ${environment.tokenPage}, or run "rosa login".`;

  const clientSecret = secret(OCM_CLIENT_SECRET);
  if (clientSecret && !OCM_CLIENT_ID)
    throw new SlipwayError('ocm-sign-in', 'OCM_CLIENT_SECRET is set, but OCM_CLIENT_ID is not.', { hint });
  if (clientSecret) return { ...base, clientSecret, source: 'the service account in OCM_CLIENT_ID', hint };
  const token = secret(OCM_TOKEN || ROSA_TOKEN);
  if (token) {
    const kind = claimsOf(token).typ?.toLowerCase() === 'bearer' ? 'accessToken' : 'refreshToken';
    return { ...base, [kind]: token, source: `the token in ${OCM_TOKEN ? 'OCM_TOKEN' : 'ROSA_TOKEN'}`, hint };
  }

  for (const file of savedFiles()) {
    const contents = await readFile(file, 'utf8').catch(absentOn('ENOENT'));
    if (contents === undefined) continue;
    const saved = savedSchema.safeParse(tryJson(contents)).data;
    if (!saved) throw new SlipwayError('ocm-sign-in', `${file} is not a saved OCM sign-in.`, { hint });
    if (!saved.refresh_token && !saved.access_token && !saved.client_secret) break;
    // A GovCloud token must never travel to a commercial host, nor the other way.
    if (saved.url && saved.url.replace(/\/+$/, '') !== url) {
      throw new SlipwayError(
        'ocm-sign-in',
        `The sign-in saved in ${file} is for ${saved.url}, but this cluster needs ${url}.`,
        { hint },
      );
    }
    return {
      url,
      tokenUrl: checked(`token_url in ${file}`, saved.token_url || base.tokenUrl),
      clientId: saved.client_id || base.clientId,
      clientSecret: secret(saved.client_secret),
      refreshToken: secret(saved.refresh_token),
      accessToken: secret(saved.access_token),
      source: `the sign-in saved in ${file}`,
      hint: 'Run "rosa login", then run the same command again.',
    };
  }
  throw new SlipwayError('ocm-sign-in', 'There are no credentials for OpenShift Cluster Manager (OCM).', { hint });
}

/** The places that the rosa CLI reads, in its order. */
function savedFiles(): string[] {
  if (process.env.OCM_CONFIG) return [process.env.OCM_CONFIG];
  const configDir =
    process.platform === 'darwin'
      ? join(homedir(), 'Library', 'Application Support')
      : process.env.XDG_CONFIG_HOME || join(homedir(), '.config');
  return [join(homedir(), '.ocm.json'), join(configDir, 'ocm', 'ocm.json')];
}

function checked(name: string, url: string): string {
  const parsed = URL.parse(url);
  const onLoopback = parsed?.protocol === 'http:' && ['127.0.0.1', 'localhost', '[::1]'].includes(parsed.hostname);
  if (parsed?.protocol === 'https:' || onLoopback) return url.replace(/\/+$/, '');
  throw new SlipwayError('ocm-sign-in', `${name} must be an https URL, since credentials are sent to it.`, {
    kind: 'input',
  });
}
