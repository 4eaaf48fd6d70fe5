import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect, type Socket } from 'node:net';
import { type Duplex, pipeline } from 'node:stream';
import type { Tunnel } from '../kube/route.js';
import { listenOnLoopback } from '../support/listen.js';
import { basicAuth, Secret } from '../support/secret.js';
import type { PortForward } from './port-forward.js';

/**
 * An HTTP proxy on loopback whose every CONNECT goes through a port forward to that host. TLS stays end to end, with
 * its real names, and one `proxy-url` carries both the API and the OAuth server. A forward that drops is opened again
 * by the next connection.
 */
export async function openTunnel(
  domain: string,
  forward: (host: string, port: string) => Promise<PortForward>,
): Promise<Tunnel> {
  const password = new Secret(randomUUID());
  const forwards = new Map<string, Promise<PortForward>>();
  const sockets = new Set<Duplex>();
  let lastError: unknown;
  let closed = false;

  const forwardTo = (host: string, port: string): Promise<PortForward> => {
    const target = `${host}:${port}`;
    let pending = forwards.get(target);
    if (!pending) {
      const opening = closed ? Promise.reject(new Error('The tunnel is closed.')) : forward(host, port);
      const forget = (): unknown => forwards.get(target) === opening && forwards.delete(target);
      opening.then((open) => open.ended).then(forget, forget);
      forwards.set(target, opening);
      pending = opening;
    }
    return pending;
  };

  const dial = async (host: string, port: string, tries = 2): Promise<Socket> => {
    const open = await forwardTo(host, port);
    const socket = connect(open.port, '127.0.0.1');
    try {
      await once(socket, 'connect');
      return socket;
    } catch (error) {
      forwards.delete(`${host}:${port}`);
      await open.close();
      if (tries === 1) throw error;
      return dial(host, port, tries - 1);
    }
  };

  let guest: URL | undefined;
  const server = createServer((request, response) => {
    if (!guest || request.url !== '/proxy.pac') return void response.writeHead(405).end();
    const script = `function FindProxyForURL(url, host) { return host === ${JSON.stringify(guest.hostname)} ? "PROXY 127.0.0.1:${request.socket.localPort}" : "DIRECT"; }`;
    response.writeHead(200, { 'content-type': 'application/x-ns-proxy-autoconfig' }).end(script);
  });
  server.on('connect', (request, client: Duplex, head: Buffer) => {
    sockets.add(client.on('close', () => sockets.delete(client)).on('error', () => client.destroy()));
    const answer = (status: string): boolean => client.write(`HTTP/1.1 ${status}\r\n\r\n`);
    const refuse = (status: string): void => void (answer(status), client.end());
    const [, host = '', port = ''] = /^([\w.-]+):(\d+)$/.exec(request.url ?? '') ?? [];
    // Other users of this machine must not get into the VPC through us.
    const invited = host === guest?.hostname && port === (guest.port || '443');
    if (!invited && request.headers['proxy-authorization'] !== basicAuth('slipway', password))
      return refuse('407 Proxy Authentication Required');
    if (!host.endsWith(`.${domain}`)) return refuse('403 Not a host of this cluster');
    dial(host, port).then(
      (remote) => {
        lastError = undefined;
        answer('200 Connection established');
        remote.write(head);
        pipeline(client, remote, client, () => {});
      },
      (error: unknown) => {
        lastError = error;
        refuse('502 The jump host did not answer');
      },
    );
  });
  const port = await listenOnLoopback(server);

  return {
    proxyUrl: new Secret(`http://slipway:${password.reveal()}@127.0.0.1:${port}`),
    admit: (url) => {
      guest = url;
      return { proxyConfigUrl: `http://127.0.0.1:${port}/proxy.pac`, revoke: () => (guest = undefined) };
    },
    lastError: () => lastError,
    close: async () => {
      closed = true;
      server.close();
      for (const socket of sockets) socket.destroy();
      await Promise.allSettled([...forwards.values()].map(async (pending) => (await pending).close()));
    },
  };
}
