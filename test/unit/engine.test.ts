import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { inspect } from 'node:util';
import { describe, expect, test, vi } from 'vitest';
import * as z from 'zod';
import { notShown } from '../../src/engine/consent.js';
import { inOrder, narrowed, reversed, runGraph } from '../../src/engine/graph.js';
import { acquireLease } from '../../src/engine/lease.js';
import { LocalStore } from '../../src/engine/local-store.js';
import { ClusterRecord } from '../../src/engine/record.js';
import { SlipwayError } from '../../src/support/errors.js';
import { Secret } from '../../src/support/secret.js';
import { NotYet, waitFor } from '../../src/support/wait.js';
import { scratch } from '../support/files.js';

const files = scratch();
let stores = 0;
const newStore = () => new LocalStore(join(files.dir, `store-${++stores}`));

describe('the graph', () => {
  const nodes = Object.entries({ d: ['b', 'c'], b: ['a'], c: ['a'], a: [], e: ['c'] }).map(([name, needs]) => ({
    name,
    needs,
  }));

  test('starts a node once its own needs are done, and a failure skips only what needs it', async () => {
    const log: string[] = [];
    const outcomes = await runGraph(nodes, async ({ name }) => {
      if (name === 'b') await vi.waitUntil(() => log.includes('e'));
      log.push(name);
      if (name === 'b') throw new Error('b');
    });
    expect(log).toEqual(['a', 'c', 'e', 'b']);
    expect(Object.fromEntries([...outcomes].map(([name, { state }]) => [name, state]))).toEqual({
      a: 'done',
      b: 'failed',
      c: 'done',
      d: 'skipped',
      e: 'done',
    });
  });

  test('reverses, narrows without losing order, and refuses a cycle', () => {
    expect(reversed(nodes).at(-1)).toEqual({ name: 'a', needs: ['b', 'c'] });
    expect(narrowed(nodes, ({ name }) => 'ad'.includes(name))).toEqual([
      { name: 'a', needs: [] },
      { name: 'd', needs: ['a'] },
    ]);
    expect(() => inOrder([{ name: 'a', needs: ['a'] }])).toThrow('a -> a');
  });
});

test.each([
  ['create', 'update', true],
  ['create', 'replace', false],
  ['update', 'replace', false],
  ['update', 'delete', false],
  ['replace', 'create', true],
  ['delete', 'create', false],
] as const)('consent to %s covers %s: %s', (shown, action, covered) => {
  expect(notShown([{ action: shown, address: 'x' }], [{ action, address: 'x' }]).length === 0).toBe(covered);
  expect(notShown([{ action, address: 'y' }], [{ action, address: 'x' }])).toHaveLength(1);
});

describe('the lease', () => {
  const request = (store, more = {}) => ({
    store,
    key: 'lock',
    who: 'me',
    command: 'up',
    onTakeover: vi.fn(async () => {}),
    ...more,
  });

  test('goes to one of many, and is free after release', async () => {
    const asked = request(newStore());
    const results = await Promise.allSettled(Array.from({ length: 5 }, () => acquireLease(asked)));
    expect(
      results
        .map((result) => (result.status === 'fulfilled' ? 'won' : result.reason.code))
        .sort((a, b) => a.localeCompare(b)),
    ).toEqual(['locked', 'locked', 'locked', 'locked', 'won']);
    await results.find((result) => result.status === 'fulfilled')!.value.release();
    await (await acquireLease(asked)).release();
    expect(asked.onTakeover).not.toHaveBeenCalled();
  });

  test('outlasts its term while it is renewed; when it is not, the holder stops before another takes over', async () => {
    const store = newStore();
    const lease = await acquireLease(request(store, { leaseMs: 1600 }));
    const rival = request(new LocalStore(store.location));
    await delay(1800);
    await expect(acquireLease(rival)).rejects.toMatchObject({ code: 'locked' });

    vi.spyOn(store, 'put').mockRejectedValue(new Error('offline'));
    const taken = await waitFor({ what: 'the lease', timeoutMs: 10_000 }, () => acquireLease(rival));
    expect(lease.lost.reason).toMatchObject({ code: 'lock-lost', message: expect.stringContaining('offline') });
    expect(rival.onTakeover).toHaveBeenCalledOnce();
    await lease.release();
    await expect(acquireLease(rival)).rejects.toMatchObject({ code: 'locked' });
    await taken.release();
  });

  test('is not taken from another machine because its process id is free on this one', async () => {
    const store = newStore();
    await store.put(
      'lock',
      JSON.stringify({
        id: 'x',
        who: 'Ops',
        command: 'down',
        host: 'far',
        machine: 'far',
        pid: 2 ** 22 - 1,
        since: 'noon',
        leaseMs: 60_000,
      }),
      undefined,
    );
    await expect(acquireLease(request(store))).rejects.toThrow(/Ops on far.*"down" since noon/);
  });
});

describe('the record', () => {
  const open = async (store) => {
    const record = new ClusterRecord(store, 'record');
    await record.load();
    return { record, section: record.section('mine', z.object({ id: z.string().optional() })) };
  };

  test('is not written until saving starts, and keeps what it does not know', async () => {
    const store = newStore();
    await store.put('record', '{"format":1,"uid":"u","later":[1],"mine":{"extra":2}}', undefined);
    const { record, section } = await open(store);
    await section.set({ id: 'a' });
    expect((await open(store)).section.get()).toEqual({});
    await record.startSaving();
    expect(JSON.parse(readFileSync(join(store.location, 'record'), 'utf8'))).toEqual({
      format: 1,
      uid: 'u',
      later: [1],
      mine: { extra: 2, id: 'a' },
    });
  });

  test('is never written over what another run stored', async () => {
    const store = newStore();
    const [first, second] = [await open(store), await open(store)];
    await first.record.startSaving();
    await expect(second.record.startSaving()).rejects.toMatchObject({ code: 'conflict' });
  });

  test.each([
    ['{"format":2}', 'record-too-new'],
    ['{"format":1,"ui', 'record-damaged'],
    ['{"format":1}', 'record-damaged'],
  ])('%s is a clear stop', async (text, code) => {
    const store = newStore();
    await store.put('record', text, undefined);
    await expect(open(store)).rejects.toMatchObject({ code });
  });
});

test('a wait says what it waits for, outlasts a passing error, and has a deadline', async () => {
  const progress = vi.fn();
  const probe = vi
    .fn<() => Promise<unknown>>()
    .mockRejectedValueOnce(new SlipwayError('x', 'a blip', { transient: true }))
    .mockResolvedValue(new NotYet('installing'));
  await expect(waitFor({ what: 'the cluster', timeoutMs: 1000, progress }, probe)).rejects.toThrow(
    /Gave up waiting for the cluster.*installing/,
  );
  expect(progress.mock.calls).toEqual([['Waiting for the cluster: a blip'], ['Waiting for the cluster: installing']]);
});

test('a secret does not print', () => {
  const secret = new Secret('hunter2');
  expect([String(secret), JSON.stringify({ secret }), inspect(secret, { showHidden: true })].join()).not.toContain(
    'hunter2',
  );
});
