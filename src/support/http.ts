import { readFileSync } from 'node:fs';
import { rootCertificates } from 'node:tls';
import { type Dispatcher, EnvHttpProxyAgent, ProxyAgent, request } from 'undici';
import { messageOf, SlipwayError } from './errors.js';
import { tryJson } from './json.js';
import { SECOND } from './wait.js';

/** Node's roots plus the CA files that the environment names, or `undefined` where it names none. */
export function trustedCertificates(...more: (string | undefined)[]): string[] | undefined {
  const files = [...new Set([process.env.SSL_CERT_FILE, process.env.NODE_EXTRA_CA_CERTS, ...more])].filter(
    (file) => !!file,
  );
  if (files.length === 0) return undefined;
  return [...rootCertificates, ...files.map((file) => readCertificates(file as string))];
}

function readCertificates(file: string): string {
  try {
    return readFileSync(file, 'utf8');
  } catch (cause) {
    throw new SlipwayError('ca-file', `Cannot read the CA file ${file}: ${messageOf(cause)}`, {
      hint: 'Check SSL_CERT_FILE, NODE_EXTRA_CA_CERTS and AWS_CA_BUNDLE.',
      cause,
    });
  }
}

/** Connects through `proxyUrl`, or else as `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` say. TLS is always verified. */
export function createDispatcher(
  options: { proxyUrl?: string; caFile?: string; cert?: string; key?: string } = {},
): Dispatcher {
  const proxyTls = { ca: trustedCertificates(options.caFile) };
  const tls = { ...proxyTls, cert: options.cert, key: options.key };
  const settings = {
    connect: tls,
    requestTls: tls,
    proxyTls,
    headersTimeout: 60 * SECOND,
    bodyTimeout: 60 * SECOND,
  };
  return options.proxyUrl ? new ProxyAgent({ uri: options.proxyUrl, ...settings }) : new EnvHttpProxyAgent(settings);
}

export interface Request {
  method?: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  headers?: Record<string, string>;
  body?: string;
  signal?: AbortSignal;
}

export interface Reply {
  status: number;
  ok: boolean;
  headers: Record<string, string | string[] | undefined>;
  text: string;
  /** `undefined` where the body is not JSON. */
  json: unknown;
}

/** One request, with no retry and no redirect. A reply of any status is returned; no reply throws `unreachable`. */
export async function send(dispatcher: Dispatcher, url: string, init: Request = {}): Promise<Reply> {
  try {
    const reply = await request(url, { ...init, dispatcher, headers: { 'user-agent': 'slipway', ...init.headers } });
    const text = await reply.body.text();
    const status = reply.statusCode;
    return { status, ok: status >= 200 && status < 300, headers: reply.headers, text, json: tryJson(text) };
  } catch (cause) {
    init.signal?.throwIfAborted();
    const untrusted = /CERT|SELF_SIGNED|UNABLE_TO_VERIFY/.test((cause as NodeJS.ErrnoException).code ?? '');
    throw new SlipwayError(
      untrusted ? 'untrusted' : 'unreachable',
      `Cannot reach ${new URL(url).host}: ${messageOf(cause)}`,
      {
        hint: untrusted
          ? 'If a proxy re-encrypts your traffic, set SSL_CERT_FILE to its CA certificate.'
          : 'Check your network, and HTTPS_PROXY and NO_PROXY.',
        transient: !untrusted,
        cause,
      },
    );
  }
}
