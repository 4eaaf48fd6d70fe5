import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as delay } from 'node:timers/promises';
import * as z from 'zod';
import { absentOn, messageOf, SlipwayError } from '../support/errors.js';
import { tryJson } from '../support/json.js';
import { isRunning, thisMachine } from '../support/process.js';
import { SECOND } from '../support/wait.js';
import type { Store } from './store.js';

const LEASE_MS = 120 * SECOND;

const holderSchema = z.object({
  id: z.string(),
  who: z.string(),
  command: z.string(),
  host: z.string(),
  machine: z.string(),
  pid: z.number(),
  since: z.string(),
  leaseMs: z.number(),
});

export type Holder = z.output<typeof holderSchema>;

export interface LeaseRequest {
  store: Store;
  key: string;
  who: string;
  command: string;
  /** Clears what a dead holder left locked. */
  onTakeover: () => Promise<void>;
  leaseMs?: number;
}

export interface Lease {
  /** Aborts when the lease can no longer be counted on. */
  lost: AbortSignal;
  /** With `unclean`, the lease is left for the next run to take over, so that it clears what may be locked. */
  release: (unclean?: boolean) => Promise<void>;
}

async function readLease(
  store: Store,
  key: string,
): Promise<{ version: string; live?: Holder; leftMs: number } | undefined> {
  const stored = await store.get(key);
  if (!stored) return undefined;
  const holder = holderSchema.safeParse(tryJson(stored.text)).data;
  const leftMs = (holder?.leaseMs ?? LEASE_MS) - stored.ageMs;
  const dead =
    holder?.leaseMs === 0 || leftMs <= 0 || (holder?.machine === (await thisMachine()) && !isRunning(holder.pid));
  const unknown = {
    id: '',
    who: 'an unknown holder',
    command: '?',
    host: '?',
    machine: '',
    pid: 0,
    since: '?',
    leaseMs: LEASE_MS,
  };
  return { version: stored.version, live: dead ? undefined : (holder ?? unknown), leftMs };
}

export function describeHolder({ who, command, host, pid, since }: Holder): string {
  return `${who} on ${host} (process ${pid}), running "${command}" since ${since}`;
}

/** The run that holds the lease now, if any. */
export async function leaseHolder(store: Store, key: string): Promise<Holder | undefined> {
  return (await readLease(store, key))?.live;
}

/** Takes the lease, or throws `locked`. That error is transient, so a wait can outlast the holder. */
export async function acquireLease(request: LeaseRequest): Promise<Lease> {
  const { store, key, who, command, leaseMs = LEASE_MS } = request;
  const holder: Holder = {
    id: randomUUID(),
    who,
    command,
    host: hostname(),
    machine: await thisMachine(),
    pid: process.pid,
    since: new Date().toISOString(),
    leaseMs,
  };
  let renewals = 0;
  const write = (version: string | undefined, term = leaseMs): Promise<string> =>
    store.put(key, JSON.stringify({ ...holder, leaseMs: term, renewals: renewals++ }), version);

  for (;;) {
    const found = await readLease(store, key);
    if (found?.live) {
      throw new SlipwayError('locked', `The lock is held by ${describeHolder(found.live)}.`, {
        hint: `Wait for that run to end. If it has died, its lock lapses in ${Math.ceil(found.leftMs / SECOND)} s.`,
        transient: true,
      });
    }
    const version = await write(found?.version).catch(absentOn('conflict'));
    if (version === undefined) continue;
    // If this fails the lease lapses, and the next run takes over and tries again.
    if (found) await request.onTakeover();
    return keepRenewing(request, leaseMs, version, write);
  }
}

function keepRenewing(
  { store, key }: LeaseRequest,
  leaseMs: number,
  first: string,
  write: (version: string, term?: number) => Promise<string>,
): Lease {
  const [lost, released] = [new AbortController(), new AbortController()];
  let version = first;
  let trouble: unknown = 'the store did not answer';
  const lose = (): void =>
    lost.abort(
      new SlipwayError('lock-lost', `The lock could not be renewed, so the run stopped: ${messageOf(trouble)}`, {
        hint: (trouble instanceof SlipwayError && trouble.hint) || 'Run the command again; it goes on from here.',
      }),
    );
  // Half the lease is left for OpenTofu to stop before anyone else may start.
  const deadline = setTimeout(lose, leaseMs / 2).unref();

  const renewing = (async (): Promise<void> => {
    while (await delay(leaseMs / 8, true, { signal: released.signal, ref: false }).catch(() => false)) {
      try {
        version = await write(version);
        deadline.refresh();
      } catch (error) {
        trouble = error;
        if (error instanceof SlipwayError && error.code === 'conflict') return lose();
      }
    }
  })();

  return {
    lost: lost.signal,
    release: async (unclean) => {
      released.abort();
      clearTimeout(deadline);
      await renewing;
      await (unclean ? write(version, 0) : store.delete(key, version)).catch(absentOn('conflict'));
    },
  };
}
