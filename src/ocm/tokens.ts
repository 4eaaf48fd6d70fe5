import type { Dispatcher } from 'undici';
import { SlipwayError } from '../support/errors.js';
import { send } from '../support/http.js';
import { retrying } from '../support/retry.js';
import { basicAuth, Secret } from '../support/secret.js';
import { MINUTE, SECOND } from '../support/wait.js';
import { claimsOf, type SignIn } from './sign-in.js';

interface TokenReply {
  access_token?: string;
  refresh_token?: string;
  expires_in?: number;
  error?: string;
  error_description?: string;
}

/** Access tokens last 15 minutes, which is shorter than an install, so this renews them as they run out. */
export class TokenSource {
  #token: Secret | undefined;
  #renewAt: number;
  #refreshToken: Secret | undefined;
  #renewal: Promise<Secret> | undefined;

  constructor(
    private readonly signIn: SignIn,
    private readonly dispatcher: Dispatcher,
    private readonly signal: AbortSignal,
  ) {
    this.#token = signIn.accessToken;
    this.#refreshToken = signIn.refreshToken;
    const expiry = this.#token && claimsOf(this.#token).exp;
    this.#renewAt =
      expiry && (signIn.refreshToken || signIn.clientSecret) ? expiry * SECOND - MINUTE : Number.POSITIVE_INFINITY;
  }

  /** `refused` is a token that OCM has just turned down. Callers that meet share one renewal. */
  async get(refused?: Secret): Promise<Secret> {
    if (this.#token && this.#token !== refused && Date.now() < this.#renewAt) return this.#token;
    this.#renewal ??= retrying(this.signal, () => this.#renew()).finally(() => {
      this.#renewal = undefined;
    });
    return this.#renewal;
  }

  async #renew(): Promise<Secret> {
    const { tokenUrl, clientId, clientSecret, source, hint } = this.signIn;
    const headers: Record<string, string> = {
      'content-type': 'application/x-www-form-urlencoded',
      accept: 'application/json',
    };
    let form: Record<string, string>;
    if (clientSecret) {
      headers.authorization = basicAuth(clientId, clientSecret);
      form = { grant_type: 'client_credentials', client_id: clientId, scope: 'openid' };
    } else if (this.#refreshToken) {
      form = { grant_type: 'refresh_token', client_id: clientId, refresh_token: this.#refreshToken.reveal() };
    } else
      throw new SlipwayError('ocm-sign-in', `OCM no longer accepts ${source}, and it cannot be renewed.`, { hint });

    const reply = await send(this.dispatcher, tokenUrl, {
      method: 'POST',
      headers,
      body: new URLSearchParams(form).toString(),
      signal: this.signal,
    });
    const body = (reply.json ?? {}) as TokenReply;
    if (!reply.ok || !body.access_token) {
      const reason = body.error_description ?? body.error ?? `status ${reply.status}`;
      throw new SlipwayError('ocm-sign-in', `Signing in to OCM with ${source} failed: ${reason}.`, {
        hint,
        transient: reply.status >= 500 || reply.status === 429,
      });
    }
    const lifeMs = (body.expires_in || 900) * SECOND;
    this.#renewAt = Date.now() + Math.max(lifeMs - MINUTE, lifeMs / 2);
    if (body.refresh_token) this.#refreshToken = new Secret(body.refresh_token);
    this.#token = new Secret(body.access_token);
    return this.#token;
  }
}
