import { createWriteStream } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { listenOnLoopback } from '../support/listen.js';
import { type Child, startProgram } from '../support/process.js';
import { MINUTE, NotYet, waitFor } from '../support/wait.js';

/** For a program that cannot be told to choose its own. */
export async function freePort(): Promise<number> {
  const server = createServer();
  const port = await listenOnLoopback(server);
  await new Promise((closed) => server.close(closed));
  return port;
}

/** The real programs that the sandbox runs. */
export class Children {
  readonly #running = new Set<Child>();

  constructor(
    private readonly dir: string,
    private readonly programs: string,
  ) {}

  /** Starts a program and waits until `answers` stops failing. Returns the way to stop it. */
  async start(
    name: string,
    args: string[],
    answers: () => Promise<unknown>,
    env: Record<string, string> = {},
  ): Promise<() => Promise<void>> {
    const child = startProgram(join(this.programs, 'bin', name), args, {
      cwd: this.dir,
      env: { ...process.env, ...env },
    });
    const log = createWriteStream(join(this.dir, `${name}.log`), { flags: 'a' });
    for (const stream of [child.process.stdout, child.process.stderr]) stream.pipe(log, { end: false });
    this.#running.add(child);
    const forget = (): void => {
      this.#running.delete(child);
      log.end();
    };
    child.exited.then(forget, forget);
    await waitFor({ what: name, timeoutMs: 3 * MINUTE }, async () => {
      if (!this.#running.has(child)) throw new Error(`${name} ended at once; see ${String(log.path)}`);
      return answers().catch((error: unknown) => new NotYet(String(error)));
    });
    return () => stop(child);
  }

  async stopAll(): Promise<void> {
    await Promise.all([...this.#running].map(stop));
  }
}

/** Their data is thrown away, so there is nothing for them to finish. */
async function stop(child: Child): Promise<void> {
  child.process.kill('SIGKILL');
  await child.exited;
}
