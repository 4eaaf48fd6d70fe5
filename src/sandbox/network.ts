import { createServer, type RequestListener, type Server } from 'node:http';
import { connect } from 'node:net';
import { type Duplex, pipeline } from 'node:stream';

/** A cluster's server, as the simulated network knows it. */
export interface Host {
  /** The loopback port on which it really listens. */
  port: number;
  isPublic: () => boolean;
  vpcId: string;
}

/** By `name:port`. No DNS knows these names, so the only ways to them are the two relays. */
export type Hosts = Map<string, Host>;

export const refusePlain: RequestListener = (_, response) =>
  void response.writeHead(403).end('The sandbox reaches no outside host.\n');

/** A server for HTTP CONNECT. `route` gives the loopback port to join the client to, or nothing to refuse it. */
export function createRelay(
  route: (target: string, authorization: string | undefined, client: Duplex) => Promise<number | undefined>,
  plain: RequestListener = refusePlain,
): Server {
  const server = createServer(plain);
  return server.on('connect', (request, client: Duplex, head: Buffer) => {
    client.on('error', () => client.destroy());
    const refuse = (): void => void client.end('HTTP/1.1 502 No route to that host\r\n\r\n');
    route(request.url ?? '', request.headers.authorization, client).then((port) => {
      if (port === undefined) return refuse();
      const remote = connect(port, '127.0.0.1');
      client.write('HTTP/1.1 200 Connection established\r\n\r\n');
      remote.write(head);
      pipeline(client, remote, client, () => {});
    }, refuse);
  });
}
