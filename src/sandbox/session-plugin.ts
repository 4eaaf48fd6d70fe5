// Stands in for session-manager-plugin. It takes the real one's arguments and prints its lines; in place of the
// WebSocket protocol, each connection is an HTTP CONNECT to the sandbox.
import { request } from 'node:http';
import { createServer, type Socket } from 'node:net';
import { pipeline } from 'node:stream';
import { listenOnLoopback } from '../support/listen.js';

const say = (line: string): boolean => process.stdout.write(`${line}\n`);
const [response = '', , operation, , parameters] = process.argv.slice(2);

if (response === '--version') say('1.2.707.0');
else if (operation !== 'StartSession' || !(JSON.parse(parameters ?? '{}') as { Target?: string }).Target)
  say('Invalid Operation');
else {
  const text = response.startsWith('AWS_SSM_START_SESSION_RESPONSE') ? process.env[response] : response;
  const session = JSON.parse(text ?? '') as { SessionId: string; StreamUrl: string; TokenValue: string };
  const { hostname, port } = new URL(session.StreamUrl);
  const open = (path: string): Promise<Socket> =>
    new Promise((resolve, reject) => {
      request({ hostname, port, method: 'CONNECT', path, headers: { authorization: session.TokenValue } })
        .on('connect', (reply, socket: Socket) =>
          reply.statusCode === 200 ? resolve(socket) : reject(new Error('refused')),
        )
        .on('error', reject)
        .end();
    });
  const exit = (): never => {
    say(`\n\nExiting session with sessionId: ${session.SessionId}.\n`);
    process.exit(0);
  };

  say(`\nStarting session with SessionId: ${session.SessionId}`);
  // The session lasts as long as this connection.
  (await open('session:0').catch(exit)).on('error', exit).on('close', exit).resume();
  const server = createServer((client) => {
    client.on('error', () => client.destroy());
    open('data:0').then(
      (remote) => pipeline(client, remote, client, () => {}),
      () => {
        say('\nConnection to destination port failed, check SSM Agent logs.');
        client.destroy();
      },
    );
  });
  say(`Port ${await listenOnLoopback(server)} opened for sessionId ${session.SessionId}.\nWaiting for connections...`);
}
