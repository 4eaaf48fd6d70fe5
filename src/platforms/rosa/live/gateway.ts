import { JUMP_HOST_ID } from '../../../aws/parts/sources.js';
import { findPlugin, forwardPort } from '../../../aws/port-forward.js';
import { openTunnel } from '../../../aws/tunnel.js';
import type { Access } from '../../../engine/platform.js';
import type { StageRun } from '../../../engine/stage.js';
import { KubeClient } from '../../../kube/client.js';
import { kubeconfigFor } from '../../../kube/kubeconfig.js';
import { logIn, logOut } from '../../../kube/oauth.js';
import { findRoute, type Route, type Tunnel } from '../../../kube/route.js';
import { isTransient, SlipwayError } from '../../../support/errors.js';
import { once } from '../../../support/once.js';
import type { Secret } from '../../../support/secret.js';
import { MINUTE, waitFor } from '../../../support/wait.js';
import { ADMIN_USER } from '../names.js';
import { isReady, type Rosa } from './context.js';
import { readPassword } from './password.js';

/** The way into the cluster's API: one route and one admin token for a whole run. */
export class Gateway {
  #route: Route | undefined;
  #toRevoke: Secret | undefined;

  constructor(private readonly rosa: Rosa) {}

  /** A plan tries once. A run that is applying waits, since the jump host and the OAuth server may be new. */
  async kube(run: StageRun): Promise<KubeClient> {
    const { route, token } = await (run.preview
      ? this.#signIn()
      : waitFor({ ...run, what: 'the API to admit the administrator', timeoutMs: 20 * MINUTE }, this.#signIn));
    return new KubeClient(route, token, run.signal);
  }

  async access(): Promise<Access> {
    const { route, token } = await this.#signIn();
    return {
      kubeconfig: kubeconfigFor(this.rosa.spec.name, route, token),
      apiUrl: route.apiUrl,
      tunnel: !!route.tunnel,
      keepToken: () => {
        this.#toRevoke = undefined;
      },
    };
  }

  async close(): Promise<void> {
    if (this.#route && this.#toRevoke) await logOut(this.#route, this.#toRevoke);
    await this.#route?.close();
  }

  readonly #signIn = once(async (): Promise<{ route: Route; token: Secret }> => {
    const { password } = await readPassword(this.rosa);
    const route = await this.#findRoute();
    const token = await logIn(route, ADMIN_USER, password, this.rosa.signal).catch((error: unknown) => {
      const cause = isTransient(error) ? route.tunnel?.lastError() : undefined;
      throw cause instanceof SlipwayError ? cause : error;
    });
    this.#toRevoke = token;
    return { route, token };
  });

  readonly #findRoute = once(async (): Promise<Route> => {
    const { aws, stack, signal } = this.rosa;
    const cluster = await this.rosa.cluster();
    const url = isReady(cluster) ? cluster.api?.url : undefined;
    if (!url)
      throw new SlipwayError('not-ready', `The cluster is ${cluster?.state ?? 'absent'}, so it has no API to reach.`, {
        hint: 'Run "slipway up".',
      });
    const jumpHost = stack.output<string>(JUMP_HOST_ID);
    const tunnel = async (instance: string): Promise<Tunnel> => {
      const plugin = await findPlugin();
      return openTunnel(new URL(url).hostname.replace(/^api\./, ''), (host, port) =>
        forwardPort(aws, plugin.path, instance, host, port),
      );
    };
    this.#route = await findRoute(url, jumpHost ? () => tunnel(jumpHost) : undefined, signal);
    return this.#route;
  });
}
