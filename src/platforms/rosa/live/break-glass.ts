import { randomBytes } from 'node:crypto';
import { parse } from 'yaml';
import type { Cluster } from '../../../ocm/types.js';
import { SlipwayError } from '../../../support/errors.js';
import { Secret } from '../../../support/secret.js';
import { MINUTE, NotYet, waitFor } from '../../../support/wait.js';
import { clusterPath, type Rosa } from './context.js';

interface Credential {
  id: string;
  username?: string;
  status?: string;
  expiration_timestamp?: string;
  kubeconfig?: string;
}

/**
 * A client certificate for a cluster that has no OAuth server. OCM can only revoke all of a cluster's at once, so ours
 * are short, and one with time left is used again.
 */
export async function breakGlass({ ocm, signal }: Rosa, cluster: Cluster): Promise<{ cert: string; key: Secret }> {
  const path = `${clusterPath(cluster)}/break_glass_credentials`;
  const usable = ({ username, status, expiration_timestamp = '' }: Credential): boolean =>
    !!username?.startsWith('slipway-') &&
    (status === 'issued' || status === 'created') &&
    Date.parse(expiration_timestamp) - Date.now() > 60 * MINUTE;
  const request = {
    kind: 'BreakGlassCredential',
    username: `slipway-${randomBytes(4).toString('hex')}`,
    expiration_timestamp: new Date(Date.now() + 120 * MINUTE).toISOString(),
  };
  const { id } = (await ocm.list<Credential>(path)).find(usable) ?? (await ocm.post<Credential>(path, request));
  const kubeconfig = await waitFor({ what: 'a break-glass credential', timeoutMs: 5 * MINUTE, signal }, async () => {
    const { status = 'unknown', kubeconfig: text } = await ocm.get<Credential>(`${path}/${id}`);
    if (text || status === 'created' || status === 'issued') return text || new NotYet(status);
    throw new SlipwayError('login', `OCM did not issue a break-glass credential: it is ${status}.`);
  });
  const user = (parse(kubeconfig, { prettyErrors: false }) as { users?: { user: Record<string, string> }[] }).users?.[0]
    ?.user;
  const decoded = (name: string): string => Buffer.from(user?.[name] ?? '', 'base64').toString();
  return { cert: decoded('client-certificate-data'), key: new Secret(decoded('client-key-data')) };
}
