import { isDeepStrictEqual } from 'node:util';
import { type NodePool, rawVersion, type Taint } from '../../../ocm/types.js';
import { compareVersions } from '../../../spec/versions.js';
import type { Size, Slot } from '../pools.js';
import { nodePoolSize } from '../requests.js';

export function liveSize({ autoscaling, replicas = 0 }: NodePool): Size {
  return autoscaling ? { min: autoscaling.min_replica ?? 0, max: autoscaling.max_replica ?? 0 } : { replicas };
}

const showSize = (size: Size): string => ('replicas' in size ? String(size.replicas) : `${size.min} to ${size.max}`);
const spell = (taints: Taint[] = []): string[] =>
  taints.map(({ key, value = '', effect }) => `${key}=${value}:${effect}`).sort();

/** The differences that only a new node pool can mend. What a reply leaves out is not a difference. */
export function fixedDifferences({ pool }: Slot, live: NodePool): string[] {
  const { instance_type, root_volume, ec2_metadata_http_tokens } = live.aws_node_pool ?? {};
  const version = rawVersion(live.version);
  const differs = (name: string, have: string | number | undefined, want: string | number): string[] =>
    have === undefined || have === want ? [] : [`${name} ${have} -> ${want}`];
  return [
    ...differs('instanceType', instance_type, pool.instanceType),
    ...differs('diskGiB', root_volume?.size, pool.diskGiB),
    ...differs('IMDSv2', ec2_metadata_http_tokens, 'required'),
    // Nodes that are newer than the file says are never taken back.
    ...(version && pool.version && compareVersions(version, pool.version) < 0
      ? [`version ${version} -> ${pool.version}`]
      : []),
  ];
}

/** The PATCH that mends the rest, with only the fields that differ. */
export function patchFor({ pool, size }: Slot, live: NodePool): { body: Record<string, unknown>; details: string[] } {
  const parts: [differs: boolean, detail: string, body: Record<string, unknown>][] = [
    [
      !isDeepStrictEqual(liveSize(live), size),
      `nodes ${showSize(liveSize(live))} -> ${showSize(size)}`,
      nodePoolSize(size),
    ],
    [!isDeepStrictEqual({ ...live.labels }, { ...pool.labels }), 'labels', { labels: pool.labels }],
    [!isDeepStrictEqual(spell(live.taints), spell(pool.taints)), 'taints', { taints: pool.taints }],
  ];
  const differing = parts.filter(([differs]) => differs);
  return {
    body: Object.fromEntries(differing.flatMap(([, , body]) => Object.entries(body))),
    details: differing.map(([, detail]) => detail),
  };
}
