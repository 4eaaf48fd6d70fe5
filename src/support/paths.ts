import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

/** Where Slipway keeps what it stores on this machine. */
export function homeDir(): string {
  const { SLIPWAY_HOME, XDG_STATE_HOME } = process.env;
  return resolve(SLIPWAY_HOME || join(XDG_STATE_HOME || join(homedir(), '.local', 'state'), 'slipway'));
}

/** Where downloaded programs go. All homes share it. */
export function cacheDir(): string {
  const { SLIPWAY_CACHE, XDG_CACHE_HOME } = process.env;
  return resolve(SLIPWAY_CACHE || join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'slipway'));
}
