import { SlipwayError } from '../support/errors.js';
import type { Work } from './stage.js';

export interface Stored {
  text: string;
  /** Changes with every write. */
  version: string;
  /** Time since the last write by the store's own clock, so that clocks which disagree cannot end a lease. */
  ageMs: number;
}

/** How OpenTofu reaches one state in a store. */
export interface Backend {
  /** The contents of Terraform's `backend` block. */
  block: Record<string, unknown>;
  /** Clears OpenTofu's lock. Only for one whose holder is known to be dead. */
  unlock: () => Promise<void>;
  /** Removes the state. */
  remove: () => Promise<void>;
}

/** Small objects with conditional writes: a bucket, or a folder on this machine. */
export interface Store {
  /** For people. */
  location: string;
  /** Whether it is fit for use, and else the work that would make it so. */
  inspect(): Promise<Work & { exists: boolean }>;
  get(key: string): Promise<Stored | undefined>;
  /** Writes only over `version`, or only where nothing is if that is `undefined`. Else throws `conflict`. */
  put(key: string, text: string, version: string | undefined): Promise<string>;
  /** Deletes only `version`. Else throws `conflict`. */
  delete(key: string, version: string): Promise<void>;
  backend(key: string): Backend;
}

export function conflict(key: string): SlipwayError {
  return new SlipwayError('conflict', `Another run changed ${key} at the same time.`, {
    hint: 'Wait for it to end, then run the command again.',
  });
}
