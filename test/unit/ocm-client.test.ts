import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { OcmClient, quote } from '../../src/ocm/client.js';
import { ocmEnvironment } from '../../src/ocm/environment.js';
import { findSignIn } from '../../src/ocm/sign-in.js';
import { parseSearch } from '../../src/sandbox/ocm/search.js';
import { listenOnLoopback } from '../../src/support/listen.js';
import { scratch } from '../support/files.js';

const files = scratch();
const commercial = ocmEnvironment('us-east-1');
const ERROR = { kind: 'Error', reason: 'No such thing', operation_id: 'op-1' };

beforeEach(() => {
  for (const name of Object.keys(process.env)) if (/^(OCM|ROSA)_|_proxy$/i.test(name)) vi.stubEnv(name, undefined);
  vi.stubEnv('OCM_CONFIG', `${files.dir}/absent`);
});
afterEach(() => vi.restoreAllMocks());

/** A client whose server gives these replies in turn. */
async function clientFor(replies) {
  const seen: string[] = [];
  let grants = 0;
  const server = createServer((request, response) => {
    void text(request).then((body) => {
      seen.push(request.url === '/token' ? body : `${request.method} ${request.headers.authorization}`);
      if (request.url === '/token')
        return response.end(
          JSON.stringify({ access_token: `a${++grants}`, refresh_token: `r${grants}`, expires_in: 900 }),
        );
      const [status, reply] = replies.shift();
      return status
        ? response.writeHead(status).end(typeof reply === 'string' ? reply : JSON.stringify(reply))
        : response.destroy();
    });
  });
  const url = `http://127.0.0.1:${await listenOnLoopback(server)}`;
  for (const [name, value] of Object.entries({ OCM_URL: url, OCM_TOKEN_URL: `${url}/token`, OCM_TOKEN: 'r0\n' }))
    vi.stubEnv(name, value);
  const client = await OcmClient.open(commercial, new AbortController().signal);
  onTestFinished(async () => {
    await client.close();
    server.close();
  });
  return { client, seen };
}

test('a refused token is renewed, with the newest refresh token', async () => {
  const { client, seen } = await clientFor([
    [401, ERROR],
    [200, { id: 'x' }],
  ]);
  expect(await client.get('/x')).toEqual({ id: 'x' });
  const grant = 'grant_type=refresh_token&client_id=cloud-services&refresh_token=';
  expect(seen).toEqual([`${grant}r0`, 'GET Bearer a1', `${grant}r1`, 'GET Bearer a2']);
});

test('a read outlasts a cut connection, a 500 and a page that is not JSON', async () => {
  const { client } = await clientFor([[0], [500, ERROR], [200, '<html>'], [200, { id: 'x' }]]);
  expect(await client.get('/x')).toEqual({ id: 'x' });
});

test.each([[0], [500], [504]])('a POST that may have taken effect (%i) is not sent again', async (status) => {
  const { client, seen } = await clientFor([
    [429, ERROR],
    [status, ERROR],
  ]);
  await expect(client.post('/x', {})).rejects.toMatchObject({ transient: true });
  expect(seen.filter((line) => line.startsWith('POST'))).toHaveLength(2);
});

test("only OCM's own 404 means absent", async () => {
  const { client } = await clientFor([
    [404, ERROR],
    [404, '<html>'],
    [403, ERROR],
  ]);
  expect(await client.find('/x')).toBeUndefined();
  await expect(client.find('/x')).rejects.toThrow('not from its API');
  await expect(client.delete('/x')).rejects.toThrow('No such thing (operation op-1)');
});

test('a list goes past short pages, and an empty one may lack its items', async () => {
  const { client } = await clientFor([
    [200, { total: 3, items: [1, 2] }],
    [200, { total: 3, items: [3] }],
    [200, { total: 0 }],
  ]);
  expect([await client.list('/x'), await client.list('/x')]).toEqual([[1, 2, 3], []]);
});

test('a value in a search stays a value', () => {
  const name = "x' OR name LIKE '%";
  expect([{ name }, { name: 'other' }].filter(parseSearch(`name = ${quote(name)}`)!)).toEqual([{ name }]);
});

test('GovCloud has its own hosts, and a saved commercial sign-in is not sent there', async () => {
  const gov = ocmEnvironment('us-gov-west-1');
  vi.stubEnv('OCM_CONFIG', files.write('ocm.json', JSON.stringify({ url: commercial.url, refresh_token: 'r' })));
  expect((await findSignIn(commercial)).refreshToken?.reveal()).toBe('r');
  await expect(findSignIn(gov)).rejects.toThrow('this cluster needs https://api.openshiftusgov.com');
  vi.stubEnv('ROSA_TOKEN', 'r');
  expect(await findSignIn(gov)).toMatchObject({
    clientId: 'console-dot',
    tokenUrl: expect.stringContaining('https://sso.openshiftusgov.com/realms/'),
  });
});

test('credentials never travel without TLS', async () => {
  vi.stubEnv('OCM_URL', 'http://ocm.test');
  await expect(findSignIn(commercial)).rejects.toThrow('must be an https URL');
});
