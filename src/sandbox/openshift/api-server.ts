import { randomUUID } from 'node:crypto';
import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { Agent, request } from 'undici';
import { writeFiles } from '../../support/files.js';
import { freePort } from '../children.js';
import type { World } from '../world.js';

export interface ApiServer {
  port: number;
  /** Lets the front pass on the identity of a client certificate. */
  token: string;
  /** A call as the cluster's own controllers make it. Throws unless the answer is a success. */
  call: <T = unknown>(method: 'GET' | 'POST' | 'PATCH' | 'DELETE', path: string, body?: unknown) => Promise<T>;
  stop: () => Promise<void>;
}

/** A real etcd and kube-apiserver. Users' tokens are judged by the webhook at `reviewUrl`. */
export async function startApiServer(
  { dir, authority, children }: World,
  id: string,
  reviewUrl: string,
): Promise<ApiServer> {
  const home = join(dir, 'clusters', id);
  const token = randomUUID();
  const [etcdPort, peerPort, port, serving, signing] = await Promise.all([
    freePort(),
    freePort(),
    freePort(),
    authority.issue(['127.0.0.1']),
    authority.issue(['service-accounts']),
  ]);
  const webhook = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'oauth',
    clusters: [{ name: 'oauth', cluster: { server: reviewUrl } }],
    contexts: [{ name: 'oauth', context: { cluster: 'oauth' } }],
  };
  await mkdir(home, { recursive: true });
  await writeFiles(home, {
    'tls.crt': serving.cert,
    'tls.key': serving.key,
    'sa.key': signing.key,
    'tokens.csv': `${token},system:admin,admin,system:masters\n`,
    'webhook.json': JSON.stringify(webhook),
  });

  const flags = (values: Record<string, string | number>): string[] =>
    Object.entries(values).map(([name, value]) => `--${name}=${value}`);
  const [etcd, peer] = [`http://127.0.0.1:${etcdPort}`, `http://127.0.0.1:${peerPort}`];
  const stopEtcd = await children.start(
    'etcd',
    flags({
      'data-dir': join(home, 'etcd'),
      'listen-client-urls': etcd,
      'advertise-client-urls': etcd,
      'listen-peer-urls': peer,
      'initial-advertise-peer-urls': peer,
      'initial-cluster': `default=${peer}`,
      'unsafe-no-fsync': 'true',
    }),
    () => fetch(`${etcd}/health`),
  );

  const dispatcher = new Agent({ connect: { ca: authority.cert } });
  const call: ApiServer['call'] = async <T>(
    method: Parameters<ApiServer['call']>[0],
    path: string,
    body?: unknown,
  ): Promise<T> => {
    const headers = {
      authorization: `Bearer ${token}`,
      'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
    };
    const reply = await request(`https://127.0.0.1:${port}${path}`, {
      dispatcher,
      method,
      headers,
      body: body === undefined ? undefined : JSON.stringify(body),
    });
    const text = await reply.body.text();
    if (reply.statusCode >= 300) throw new Error(`${method} ${path}: ${reply.statusCode} ${text}`);
    return (text.startsWith('{') ? JSON.parse(text) : text) as T;
  };
  const stopApi = await children.start(
    'kube-apiserver',
    flags({
      'etcd-servers': etcd,
      'bind-address': '127.0.0.1',
      'advertise-address': '127.0.0.1',
      'endpoint-reconciler-type': 'none',
      'secure-port': port,
      'tls-cert-file': join(home, 'tls.crt'),
      'tls-private-key-file': join(home, 'tls.key'),
      'service-cluster-ip-range': '172.30.0.0/16',
      'service-account-issuer': 'https://kubernetes.default.svc',
      'service-account-key-file': join(home, 'sa.key'),
      'service-account-signing-key-file': join(home, 'sa.key'),
      'authorization-mode': 'RBAC',
      'token-auth-file': join(home, 'tokens.csv'),
      'authentication-token-webhook-config-file': join(home, 'webhook.json'),
      'authentication-token-webhook-version': 'v1',
      'authentication-token-webhook-cache-ttl': '0s',
    }),
    () => call('GET', '/readyz'),
  );

  return {
    port,
    token,
    call,
    stop: async () => {
      await Promise.all([stopApi(), stopEtcd(), dispatcher.destroy()]);
      await rm(home, { recursive: true, force: true });
    },
  };
}
