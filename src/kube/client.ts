import { SlipwayError } from '../support/errors.js';
import { type Reply, type Request, send } from '../support/http.js';
import { retrying } from '../support/retry.js';
import type { Secret } from '../support/secret.js';
import { addressOf, type KubeObject } from './object.js';
import type { Route } from './route.js';

interface ApiResource {
  name: string;
  kind: string;
  namespaced: boolean;
}

/** Sends objects as plain JSON. Generated clients drop fields that they do not know, which can open a NetworkPolicy. */
export class KubeClient {
  readonly #resources = new Map<string, ApiResource>();

  constructor(
    private readonly route: Pick<Route, 'apiUrl' | 'dispatcher'>,
    /** None where the dispatcher holds a client certificate. */
    private readonly token: Secret | undefined,
    private readonly signal: AbortSignal,
  ) {}

  /** `undefined` where the object, or its very kind, does not exist. */
  async get(object: KubeObject): Promise<KubeObject | undefined> {
    const path = await this.#pathOf(object);
    return path ? ((await this.#request(path, {}, addressOf(object)))?.json as KubeObject | undefined) : undefined;
  }

  /** Server-side apply. It takes over the fields that it names, and is transient while the kind is not served yet. */
  async apply(object: KubeObject): Promise<KubeObject> {
    const path = await this.#pathOf(object);
    const init: Request = {
      method: 'PATCH',
      headers: { 'content-type': 'application/apply-patch+yaml' },
      body: JSON.stringify(object),
    };
    const reply =
      path &&
      (await this.#request(`${path}?fieldManager=slipway&force=true&fieldValidation=Strict`, init, addressOf(object)));
    if (reply) return reply.json as KubeObject;
    throw new SlipwayError(
      'kube-not-served',
      `The cluster cannot take ${addressOf(object)} yet: its kind or namespace does not exist.`,
      { transient: true },
    );
  }

  async delete(object: KubeObject): Promise<void> {
    const path = await this.#pathOf(object);
    if (path) await this.#request(path, { method: 'DELETE' }, addressOf(object));
  }

  /** All objects of a kind; none where the kind is not served. With no `limit`, the server sends them in one reply. */
  async list<T = KubeObject>(apiVersion: string, kind: string, namespace?: string): Promise<T[]> {
    const path = await this.#pathOf({ apiVersion, kind, metadata: { name: '', namespace } });
    const reply = path ? await this.#request(path.slice(0, -1), {}, kind) : undefined;
    return (reply?.json as { items?: T[] } | undefined)?.items ?? [];
  }

  async #pathOf({ apiVersion, kind, metadata }: KubeObject): Promise<string | undefined> {
    const base = apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
    if (!this.#resources.has(`${apiVersion} ${kind}`)) {
      const found = (await this.#request(base, {}, apiVersion))?.json as { resources?: ApiResource[] } | undefined;
      for (const resource of found?.resources ?? [])
        if (!resource.name.includes('/')) this.#resources.set(`${apiVersion} ${resource.kind}`, resource);
    }
    const resource = this.#resources.get(`${apiVersion} ${kind}`);
    const scope = resource?.namespaced ? `/namespaces/${encodeURIComponent(metadata.namespace ?? 'default')}` : '';
    return resource && `${base}${scope}/${resource.name}/${encodeURIComponent(metadata.name)}`;
  }

  /** `undefined` for 404. Every request that we make is safe to repeat. */
  #request(path: string, init: Request, what: string): Promise<Reply | undefined> {
    const headers = {
      ...(this.token && { authorization: `Bearer ${this.token.reveal()}` }),
      accept: 'application/json',
      ...init.headers,
    };
    return retrying(this.signal, async () => {
      const reply = await send(this.route.dispatcher, `${this.route.apiUrl}${path}`, {
        ...init,
        headers,
        signal: this.signal,
      });
      if (reply.status === 404) return undefined;
      if (reply.ok && reply.json) return reply;
      const reason = (reply.json as { message?: string } | undefined)?.message ?? 'the reply is not from Kubernetes';
      throw new SlipwayError('kube', `Kubernetes answered ${reply.status} for ${what}: ${reason}`, {
        transient: reply.ok || reply.status === 429 || reply.status >= 500,
      });
    });
  }
}
