import type { Dispatcher } from 'undici';
import { JUMP_HOST_ID } from '../../../aws/parts/sources.js';
import { findPlugin, forwardPort } from '../../../aws/port-forward.js';
import { openTunnel } from '../../../aws/tunnel.js';
import type { Access, SignInOptions } from '../../../engine/platform.js';
import type { StageRun } from '../../../engine/stage.js';
import { logInWithBrowser } from '../../../kube/browser-login.js';
import { KubeClient } from '../../../kube/client.js';
import { kubeconfigFor } from '../../../kube/kubeconfig.js';
import { logIn, logOut } from '../../../kube/oauth.js';
import { findRoute, type Route, type Tunnel } from '../../../kube/route.js';
import type { Cluster } from '../../../ocm/types.js';
import { isTransient, SlipwayError } from '../../../support/errors.js';
import { createDispatcher } from '../../../support/http.js';
import { once } from '../../../support/once.js';
import { Secret } from '../../../support/secret.js';
import { MINUTE, waitFor } from '../../../support/wait.js';
import { ADMIN_USER } from '../names.js';
import { breakGlass } from './break-glass.js';
import { isReady, type Rosa } from './context.js';
import { readPassword } from './password.js';

/** In the form that a kubeconfig has them. */
type Credentials = Record<string, unknown>;

/** The way into the cluster's API: one route and one sign-in for a whole run. */
export class Gateway {
  #route: Route | undefined;
  #certified: Dispatcher | undefined;
  #toRevoke: Secret | undefined;

  constructor(private readonly rosa: Rosa) {}

  /** As the administrator. A plan tries once; a run that is applying waits, since the jump host and the password may be new. */
  async kube(run: StageRun): Promise<KubeClient> {
    return (
      await (run.preview
        ? this.#admin()
        : waitFor({ ...run, what: 'the API to admit the administrator', timeoutMs: 20 * MINUTE }, this.#admin))
    ).client;
  }

  async access(options: SignInOptions): Promise<Access> {
    const { route } = await this.#reach();
    const credentials =
      (options.admin ? undefined : await this.#person(route, options)) ?? (await this.#admin()).credentials;
    const keepToken = (): void => {
      this.#toRevoke = undefined;
    };
    return {
      kubeconfig: kubeconfigFor(this.rosa.spec.name, route, credentials),
      apiUrl: route.apiUrl,
      tunnel: !!route.tunnel,
      keepToken,
    };
  }

  async close(): Promise<void> {
    if (this.#route && this.#toRevoke) await logOut(this.#route, this.#toRevoke);
    await Promise.all([this.#certified?.destroy(), this.#route?.close()]);
  }

  /** `undefined` where the cluster has no way for people to sign in as themselves. */
  async #person(route: Route, { user, askPassword, openBrowser }: SignInOptions): Promise<Credentials | undefined> {
    const { spec, signal } = this.rosa;
    const { external, providers } = spec.auth;
    const usage = (message: string): SlipwayError =>
      new SlipwayError('usage', message, { kind: 'input', hint: 'Use --admin for the shared administrator.' });
    if (external && user) throw usage('With external authentication the cluster takes no password.');
    if (external) {
      const args = [
        'get-token',
        `--issuer-url=${external.issuer}`,
        `--client-id=${external.cliClientId}`,
        '--extra-scopes=email,profile',
        // Many issuers take only a redirect address that was registered with its port.
        '--callback-address=127.0.0.1:8080',
        ...(external.ca ? [`--certificate-authority=${external.ca.path}`] : []),
      ];
      return external.cliClientId
        ? {
            exec: {
              apiVersion: 'client.authentication.k8s.io/v1',
              command: 'oc',
              args,
              interactiveMode: 'IfAvailable',
            },
          }
        : undefined;
    }
    const types = Object.values(providers).map(({ type }) => type);
    if (types.length === 0 && !user) return undefined;
    if (user || types.every((type) => type === 'ldap')) {
      if (!askPassword) throw usage('Signing in as a person needs the askPassword option.');
      const given = await askPassword(user);
      this.#toRevoke = await logIn(route, given.user, new Secret(given.password), signal);
    } else {
      if (!openBrowser) throw usage('Signing in as a person needs the openBrowser option.');
      this.#toRevoke = await logInWithBrowser(route, openBrowser, signal);
    }
    return { token: this.#toRevoke.reveal() };
  }

  readonly #admin = once(async (): Promise<{ client: KubeClient; credentials: Credentials }> => {
    const { spec, signal } = this.rosa;
    const { route, cluster } = await this.#reach();
    if (spec.auth.external) {
      const { cert, key } = await breakGlass(this.rosa, cluster);
      this.#certified = createDispatcher({ proxyUrl: route.tunnel?.proxyUrl.reveal(), cert, key: key.reveal() });
      const encoded = (pem: string): string => Buffer.from(pem).toString('base64');
      const client = new KubeClient({ apiUrl: route.apiUrl, dispatcher: this.#certified }, undefined, signal);
      return {
        client,
        credentials: { 'client-certificate-data': encoded(cert), 'client-key-data': encoded(key.reveal()) },
      };
    }
    const token = await logIn(route, ADMIN_USER, (await readPassword(this.rosa)).password, signal).catch(
      (error: unknown) => {
        const cause = isTransient(error) ? route.tunnel?.lastError() : undefined;
        throw cause instanceof SlipwayError ? cause : error;
      },
    );
    this.#toRevoke = token;
    return { client: new KubeClient(route, token, signal), credentials: { token: token.reveal() } };
  });

  readonly #reach = once(async (): Promise<{ route: Route; cluster: Cluster }> => {
    const { spec, aws, stack, signal } = this.rosa;
    const cluster = await this.rosa.cluster();
    if (!cluster) {
      throw new SlipwayError(
        'no-cluster',
        `There is no cluster ${spec.name} in AWS account ${aws.account}, ${spec.region}.`,
        { hint: 'Check your credentials, or build it with "slipway up".' },
      );
    }
    const url = cluster.api?.url;
    if (!url || !isReady(cluster))
      throw new SlipwayError('not-ready', 'The cluster is not ready, so it has no API to reach.', {
        hint: 'Look at "slipway status".',
      });
    const jumpHost = stack.output<string>(JUMP_HOST_ID);
    const tunnel = async (instance: string): Promise<Tunnel> => {
      const plugin = await findPlugin();
      return openTunnel(new URL(url).hostname.replace(/^api\./, ''), (host, port) =>
        forwardPort(aws, plugin.path, instance, host, port),
      );
    };
    this.#route = await findRoute(url, jumpHost ? () => tunnel(jumpHost) : undefined, signal);
    return { route: this.#route, cluster };
  });
}
