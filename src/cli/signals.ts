import { SlipwayError } from '../index.js';

export const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Turns the first stop signal into an abort. Later ones only say why we are still here. */
export function abortOnSignals(say = (message: string): unknown => process.stderr.write(`\n${message}\n`)): {
  signal: AbortSignal;
  release: () => void;
} {
  const controller = new AbortController();
  const stop = (): void => {
    say(controller.signal.aborted ? 'Still stopping: OpenTofu must save its state first.' : 'Stopping.');
    controller.abort(
      new SlipwayError('interrupted', 'Interrupted.', { hint: 'Run the same command again; it goes on from here.' }),
    );
  };
  for (const name of STOP_SIGNALS) process.on(name, stop);
  return {
    signal: controller.signal,
    release: () => {
      for (const name of STOP_SIGNALS) process.off(name, stop);
    },
  };
}
