import type { Platform } from '../engine/platform.js';
import { rosaClassic, rosaHcp } from './rosa/index.js';
import type { RosaSpec } from './rosa/spec.js';

/** A checked cluster file, with its defaults filled in. */
export type ClusterSpec = RosaSpec;

export const platforms: Platform<ClusterSpec>[] = [rosaHcp, rosaClassic];
