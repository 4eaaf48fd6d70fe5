import { mkdir, readFile, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { lock } from 'proper-lockfile';
import writeFileAtomic from 'write-file-atomic';
import { absentOn } from '../support/errors.js';
import { digest } from '../support/names.js';
import type { Work } from './stage.js';
import { type Backend, conflict, type Store, type Stored } from './store.js';

/** State in a folder on this machine. */
export class LocalStore implements Store {
  constructor(readonly location: string) {}

  async inspect(): Promise<Work & { exists: boolean }> {
    return { exists: true, changes: [] };
  }

  async get(key: string): Promise<Stored | undefined> {
    const path = join(this.location, key);
    const found = await Promise.all([readFile(path, 'utf8'), stat(path)]).catch(absentOn('ENOENT'));
    return found && { text: found[0], version: digest(found[0]), ageMs: Date.now() - found[1].mtimeMs };
  }

  async put(key: string, text: string, version: string | undefined): Promise<string> {
    await this.#ifUnchanged(key, version, (path) => writeFileAtomic(path, text, { mode: 0o600 }));
    return digest(text);
  }

  async delete(key: string, version: string): Promise<void> {
    await this.#ifUnchanged(key, version, (path) => rm(path));
  }

  backend(key: string): Backend {
    const path = join(this.location, key);
    return {
      block: { local: { path } },
      // The operating system drops a local lock with its holder.
      unlock: async () => {},
      remove: async () => {
        for (const file of [path, `${path}.backup`]) await rm(file, { force: true });
      },
    };
  }

  async #ifUnchanged(key: string, version: string | undefined, act: (path: string) => Promise<void>): Promise<void> {
    const path = join(this.location, key);
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    const release = await lock(path, { realpath: false, retries: { retries: 30, minTimeout: 10, maxTimeout: 1000 } });
    try {
      if ((await this.get(key))?.version !== version) throw conflict(key);
      await act(path);
    } finally {
      await release();
    }
  }
}
