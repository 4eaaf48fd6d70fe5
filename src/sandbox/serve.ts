import { createServer } from 'node:http';
import { getRequestListener } from '@hono/node-server';
import { listenOnLoopback } from '../support/listen.js';

/** Serves a Hono app on a free loopback port. */
export async function serveOnLoopback(
  fetch: Parameters<typeof getRequestListener>[0],
): Promise<{ url: string; close: () => void }> {
  const listener = getRequestListener(fetch);
  const server = createServer((request, response) => void listener(request, response));
  return {
    url: `http://127.0.0.1:${await listenOnLoopback(server)}`,
    close: () => server.close().closeAllConnections(),
  };
}
