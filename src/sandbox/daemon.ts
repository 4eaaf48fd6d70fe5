// The sandbox's one long-lived process. It serves the simulators and owns the real programs.
import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Hono } from 'hono';
import { bearerAuth } from 'hono/bearer-auth';
import { listenOnLoopback } from '../support/listen.js';
import { bucketPolicies } from './aws/bucket-policies.js';
import { awsClients } from './aws/clients.js';
import { corrections } from './aws/corrections.js';
import { createAwsFront } from './aws/front.js';
import { Sessions } from './aws/sessions.js';
import { Children, freePort } from './children.js';
import { descriptorFile, type Sandbox } from './descriptor.js';
import { createRelay, type Hosts } from './network.js';
import { createOcm } from './ocm/app.js';
import { createAuthority } from './pki.js';
import { serveOnLoopback } from './serve.js';
import { Conditions, settingsSchema } from './settings.js';
import { layOutTools } from './toolbox.js';
import type { World } from './world.js';

const [dir = '', programs = ''] = process.argv.slice(2);
const conditions = new Conditions();
const children = new Children(dir, programs);
const hosts: Hosts = new Map();

const motoPort = await freePort();
const [authority] = await Promise.all([
  createAuthority(),
  layOutTools(dir, programs),
  children.start(
    'moto_server',
    ['-H', '127.0.0.1', '-p', String(motoPort)],
    () => fetch(`http://127.0.0.1:${motoPort}/moto-api/`),
    {
      MOTO_IAM_LOAD_MANAGED_POLICIES: 'true',
    },
  ),
]);
await writeFile(join(dir, 'ca.pem'), authority.cert);

const sessions: Sessions = new Sessions(hosts, () => world.aws);
await sessions.listen();
const awsUrl: string = `http://127.0.0.1:${await listenOnLoopback(createAwsFront(motoPort, { ...corrections(() => world.aws), ...bucketPolicies(), ...sessions.handlers }, conditions))}`;
const world: World = { dir, conditions, children, authority, hosts, aws: awsClients(awsUrl) };

const internet = createRelay(async (target) => {
  conditions.meet(`internet ${target}`);
  const host = hosts.get(target);
  return host?.isPublic() ? host.port : undefined;
});

const token = randomUUID();
const control = new Hono()
  .use(bearerAuth({ token }))
  .get('/alive', (c) => c.body(null, 204))
  .put('/settings', async (c) => {
    conditions.settings = settingsSchema.parse(await c.req.json());
    return c.json(conditions.settings);
  })
  .get('/calls', (c) => c.json(conditions.calls))
  .delete('/calls', (c) => c.json(conditions.calls.splice(0)))
  .get('/sessions', (c) => c.json({ open: sessions.count }))
  .delete('/sessions', (c) => {
    sessions.dropAll();
    return c.body(null, 204);
  })
  .post('/stop', async (c) => {
    await children.stopAll();
    setImmediate(() => process.exit(0));
    return c.body(null, 204);
  });

const sandbox: Sandbox = {
  dir,
  pid: process.pid,
  token,
  controlUrl: (await serveOnLoopback(control.fetch)).url,
  awsUrl,
  ocmUrl: (await serveOnLoopback(createOcm(world).fetch)).url,
  proxyUrl: `http://127.0.0.1:${await listenOnLoopback(internet)}`,
};
await writeFile(descriptorFile(dir), JSON.stringify(sandbox), { mode: 0o600 });
// One failed background task must not take every simulated account with it.
process.on('unhandledRejection', (error) => process.stderr.write(`${String((error as Error).stack ?? error)}\n`));
process.send?.('ready');
