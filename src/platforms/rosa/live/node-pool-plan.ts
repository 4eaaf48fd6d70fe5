import type { Work } from '../../../engine/stage.js';
import type { NodePool } from '../../../ocm/types.js';
import { fewest, nodePoolId, type Slot } from '../pools.js';
import { DEFAULT_POOL } from '../spec.js';
import { fixedDifferences, liveSize, patchFor } from './node-pool-diff.js';

/** The ids that OCM gives to the pools that it makes with the cluster. */
const SEEDED = /^workers(-\d+)?$/;

export interface PoolPlan {
  changes: Work['changes'];
  /** Node pools to record as ours, with their pool. */
  claims: Record<string, string>;
  creates: { slot: Slot; id: string }[];
  /** `shrinks`: it takes room away, so it waits until the new room is there. */
  patches: { id: string; body: Record<string, unknown>; shrinks: boolean }[];
  deletes: string[];
  /** The node pools that must have their nodes before anything is taken away. */
  wanted: string[];
  foreign: string[];
}

const addressOf = (poolName: string, zone: string): string => `ocm/pool/${poolName}/${zone}`;

/** The pool that a live node pool belongs to, if it is ours. */
export function ownerOf(id: string, owned: Record<string, string>): string | undefined {
  return Object.hasOwn(owned, id) ? owned[id] : SEEDED.test(id) ? DEFAULT_POOL : undefined;
}

/** Matches the file's pools with OCM's by owner and subnet, since a replacement has to have another id. */
export function planPools(
  slots: Slot[],
  live: NodePool[],
  owned: Record<string, string>,
  subnets: string[],
  zones: string[],
): PoolPlan {
  const plan: PoolPlan = { changes: [], claims: {}, creates: [], patches: [], deletes: [], wanted: [], foreign: [] };
  const byAddress = new Map<string, NodePool[]>();
  for (const pool of live) {
    const owner = ownerOf(pool.id, owned);
    const address = owner && addressOf(owner, zones[subnets.indexOf(pool.subnet ?? '')] ?? pool.id);
    if (address) byAddress.set(address, [...(byAddress.get(address) ?? []), pool]);
    else plan.foreign.push(pool.id);
  }
  const taken = new Set(live.map((pool) => pool.id));
  const reserved = new Set(slots.map((slot) => slot.id));
  const freeId = (slot: Slot): string => {
    let id = slot.id;
    for (let n = 2; taken.has(id) || (id !== slot.id && reserved.has(id)); n++)
      id = nodePoolId(slot.poolName, `-${slot.index}r${n}`);
    taken.add(id);
    return id;
  };

  for (const slot of slots) {
    const address = addressOf(slot.poolName, slot.zone);
    const present = byAddress.get(address) ?? [];
    byAddress.delete(address);
    const fitting = present.find((pool) => fixedDifferences(slot, pool).length === 0);
    const old = present.filter((pool) => pool !== fitting);
    const id = fitting?.id ?? freeId(slot);
    const patch = fitting && patchFor(slot, fitting);
    plan.wanted.push(id);
    plan.claims[id] = slot.poolName;
    plan.deletes.push(...old.map((pool) => pool.id));
    if (!fitting) plan.creates.push({ slot, id });
    else if (patch?.details.length)
      plan.patches.push({
        id,
        body: patch.body,
        shrinks: fewest(slot.size) < fewest(liveSize(fitting)) || 'taints' in patch.body,
      });

    // Bringing a seeded pool into line is the end of its creation.
    const isNew = !present.some((pool) => Object.hasOwn(owned, pool.id));
    const [first] = old;
    if (isNew && (!fitting || old.length > 0 || patch?.details.length))
      plan.changes.push({ action: 'create', address, detail: describe(slot) });
    else if (first)
      plan.changes.push({
        action: 'replace',
        address,
        detail: `${fixedDifferences(slot, first).join(', ') || first.id}; new nodes come before the old go`,
      });
    else if (patch?.details.length) plan.changes.push({ action: 'update', address, detail: patch.details.join(', ') });
  }
  for (const [address, pools] of byAddress) {
    plan.deletes.push(...pools.map((pool) => pool.id));
    plan.changes.push({ action: 'delete', address, destructive: true });
  }
  return plan;
}

function describe({ size, pool }: Slot): string {
  return `${'replicas' in size ? size.replicas : `${size.min} to ${size.max}`} x ${pool.instanceType}`;
}
