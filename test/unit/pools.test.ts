import fc from 'fast-check';
import { expect, test } from 'vitest';
import { planPools } from '../../src/platforms/rosa/live/node-pool-plan.js';
import { fewest, most, slotsOf } from '../../src/platforms/rosa/pools.js';
import { nodePoolRequest } from '../../src/platforms/rosa/requests.js';
import { rosaSchema } from '../../src/platforms/rosa/spec.js';
import { BASE } from '../support/files.js';

const ZONES = ['us-east-1a', 'us-east-1b', 'us-east-1c'];
const SUBNETS = ['a', 'b', 'c'];
const slots = (pools) => slotsOf(rosaSchema.parse({ ...BASE, pools }), ZONES);
const built = (slot, id = slot.id): any => nodePoolRequest(slot, id, SUBNETS[slot.index]!, 'openshift-v4.20.8');
const plan = (pools, live, owned = {}) => planPools(slots(pools), live, owned, SUBNETS, ZONES);

test('seeded pools are matched by subnet, whatever their order', () => {
  const seeded = slots({}).map((slot, i) => built(slot, `workers-${2 - i}`));
  expect(plan({}, seeded)).toMatchObject({ changes: [], creates: [], wanted: ['workers-2', 'workers-1', 'workers-0'] });
});

test('a replacement that was cut short only removes the old pool', () => {
  const [old, next] = [slots({}), slots({ workers: { diskGiB: 100 } })];
  const live = [...old.map((slot) => built(slot)), built(next[0], 'workers-0r2')];
  const owned = Object.fromEntries(live.map(({ id }) => [id, 'workers']));
  const { creates, deletes } = plan({ workers: { diskGiB: 100 } }, live, owned);
  expect([creates.map(({ id }) => id), deletes]).toEqual([
    ['workers-1r2', 'workers-2r2'],
    ['workers-0', 'workers-1', 'workers-2'],
  ]);
});

test("somebody else's pool of the same name is neither changed nor deleted", () => {
  const pools = { gpu: { zone: ZONES[0] } };
  const live = slots(pools).map((slot) => built(slot));
  expect(plan(pools, live)).toMatchObject({ foreign: ['gpu'], deletes: [], patches: [], creates: [{ id: 'gpu-0r2' }] });
});

test('nodes that are newer than the file says are left alone', () => {
  const live = slots({}).map((slot) => built(slot));
  expect(plan({ workers: { version: '4.19.1' } }, live).changes).toEqual([]);
});

test('from any pools to any others, one run converges and keeps the totals', () => {
  const settings = fc.record({
    replicas: fc.nat(7),
    diskGiB: fc.constantFrom(100, 300),
    zone: fc.constantFrom(undefined, ...ZONES),
    labels: fc.constantFrom({}, { a: 'b' }),
  });
  const pools = fc.dictionary(fc.constantFrom('a', 'fifteen-letters', 'constructor'), settings, {
    noNullPrototype: true,
  });
  fc.assert(
    fc.property(fc.array(pools, { minLength: 1, maxLength: 4 }), (steps) => {
      let [live, owned] = [[] as any[], {}];
      for (const wanted of steps) {
        const { creates, patches, deletes, claims } = plan(wanted, live, owned);
        live = [...live, ...creates.map(({ slot, id }) => built(slot, id))]
          .filter(({ id }) => !deletes.includes(id))
          .map((pool) => ({ ...pool, ...patches.find(({ id }) => id === pool.id)?.body }));
        owned = claims;
        expect(plan(wanted, live, owned).changes).toEqual([]);
        expect(new Set(live.map(({ id }) => id).filter((id) => /^[a-z][-a-z0-9]{0,14}$/.test(id))).size).toBe(
          live.length,
        );
        expect(live.reduce((sum, { replicas }) => sum + replicas, 0)).toBe(
          Object.values(wanted).reduce((sum, { replicas }) => sum + replicas, 3),
        );
      }
    }),
    { seed: 4 },
  );
});

test('an autoscaling range is split without a minimum above its maximum', () => {
  const sizes = slots({ gpu: { autoscale: { min: 2, max: 4 } } })
    .filter(({ poolName }) => poolName === 'gpu')
    .map(({ size }) => [fewest(size), most(size)]);
  expect(sizes).toEqual([
    [1, 2],
    [1, 1],
    [0, 1],
  ]);
});
