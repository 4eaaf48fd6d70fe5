import { type Stage, type Step, workOf } from '../../../engine/stage.js';
import type { Cluster, IdentityProvider } from '../../../ocm/types.js';
import { ADMIN_USER } from '../names.js';
import { adminUsers } from '../requests.js';
import { clusterPath, isReady, type Rosa } from './context.js';
import { hashPassword, passwordSecret, readPassword } from './password.js';

const USER = `ocm/user/${ADMIN_USER}`;
const MEMBER = `ocm/group/cluster-admins/${ADMIN_USER}`;

/** OCM makes the admin with the cluster. This confirms that, and mends it. */
export function adminStage(rosa: Rosa): Stage {
  return {
    name: 'admin',
    needs: ['cluster'],
    idle: () => !!rosa.spec.auth.external,
    plan: async () => {
      const cluster = await rosa.cluster();
      if (!isReady(cluster)) return { changes: [USER, MEMBER].map((address) => ({ action: 'create', address })) };
      return workOf((await Promise.all([userSteps(rosa, cluster), memberSteps(rosa, cluster)])).flat());
    },
  };
}

async function userSteps(rosa: Rosa, cluster: Cluster): Promise<Step[]> {
  const { ocm, memory } = rosa;
  const path = `${clusterPath(cluster)}/identity_providers`;
  const usersPath = (provider: IdentityProvider): string => `${path}/${provider.id}/htpasswd_users`;
  const withPassword =
    (send: (password: Awaited<ReturnType<typeof readPassword>>['password']) => Promise<unknown>) =>
    async (): Promise<void> => {
      const { password, version } = await readPassword(rosa);
      await send(password);
      await memory.set({ passwordVersion: version });
    };

  const [all, secret] = await Promise.all([ocm.list<IdentityProvider>(path), passwordSecret(rosa).describe()]);
  const providers = all.filter((provider) => provider.type === 'HTPasswdIdentityProvider');
  for (const provider of providers) {
    const user = (await ocm.list<{ id: string; username: string }>(usersPath(provider))).find(
      ({ username }) => username === ADMIN_USER,
    );
    if (!user) continue;
    if (secret && secret.version === memory.get().passwordVersion) return [];
    // OCM takes a change of password only in clear.
    const run = withPassword((password) =>
      ocm.patch(`${usersPath(provider)}/${user.id}`, { password: password.reveal() }),
    );
    return [{ change: { action: 'update', address: USER, detail: 'takes the password in Secrets Manager' }, run }];
  }

  const own = providers.find((provider) => provider.name === ADMIN_USER);
  const run = withPassword(async (password) => {
    const hash = await hashPassword(password);
    if (own) return ocm.post(usersPath(own), { username: ADMIN_USER, hashed_password: hash });
    return ocm.post(path, {
      kind: 'IdentityProvider',
      type: 'HTPasswdIdentityProvider',
      name: ADMIN_USER,
      htpasswd: adminUsers(hash),
    });
  });
  return [{ change: { action: 'create', address: USER }, run }];
}

async function memberSteps({ ocm }: Rosa, cluster: Cluster): Promise<Step[]> {
  const path = `${clusterPath(cluster)}/groups/cluster-admins/users`;
  if (await ocm.find(`${path}/${ADMIN_USER}`)) return [];
  return [
    { change: { action: 'create', address: MEMBER }, run: () => ocm.post(path, { kind: 'User', id: ADMIN_USER }) },
  ];
}
