import { zoneCount } from '../../aws/fields.js';
import { digest } from '../../support/names.js';
import { DEFAULT_POOL, type Pool, type RosaSpec } from './spec.js';

export const NODE_POOL_ID_LIMIT = 15;

export type Size = { replicas: number } | { min: number; max: number };

/** A pool's share of one zone. OCM calls this a node pool, and keeps each in one subnet. */
export interface Slot {
  poolName: string;
  pool: Pool;
  /** The position of its zone, and so of its subnet. */
  index: number;
  zone: string;
  size: Size;
  /** The id that it gets where that is free. */
  id: string;
}

export function zonesSpanned(spec: RosaSpec, pool: Pool): number {
  return pool.zone ? 1 : zoneCount(spec.network);
}

export function sizeOf(spec: RosaSpec, name: string, pool: Pool): Size {
  return (
    pool.autoscale ?? { replicas: pool.replicas ?? Math.max(zonesSpanned(spec, pool), name === DEFAULT_POOL ? 2 : 1) }
  );
}

export const fewest = (size: Size): number => ('replicas' in size ? size.replicas : size.min);
export const most = (size: Size): number => ('replicas' in size ? size.replicas : size.max);

/** `name` and `suffix` within OCM's limit. */
export function nodePoolId(name: string, suffix: string): string {
  const room = NODE_POOL_ID_LIMIT - suffix.length;
  return `${name.length <= room ? name : `${name.slice(0, room - 4)}${digest(name, 4)}`}${suffix}`;
}

/** Every pool, split over `zones`. The first zones take what does not divide evenly. */
export function slotsOf(spec: RosaSpec, zones: string[]): Slot[] {
  return Object.entries(spec.pools).flatMap(([poolName, pool]) => {
    const size = sizeOf(spec, poolName, pool);
    const spanned = pool.zone ? [pool.zone] : zones;
    return spanned.map((zone, i): Slot => {
      const share = (total: number): number =>
        Math.floor(total / spanned.length) + (i < total % spanned.length ? 1 : 0);
      return {
        poolName,
        pool,
        index: zones.indexOf(zone),
        zone,
        size: 'replicas' in size ? { replicas: share(size.replicas) } : { min: share(size.min), max: share(size.max) },
        id: nodePoolId(poolName, spanned.length > 1 ? `-${i}` : ''),
      };
    });
  });
}

/** The zones that the file names, or marked placeholders. */
export function offlineZones(spec: RosaSpec): string[] {
  const { zones, existing } = spec.network;
  return Array.isArray(zones) && !existing
    ? zones
    : Array.from({ length: zoneCount(spec.network) }, (_, i) => `<zone ${i + 1}>`);
}
