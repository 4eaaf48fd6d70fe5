import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { connect, SlipwayError } from '../index.js';
import { type Outcome, type Output, printOutcome } from './outcome.js';
import { abortOnSignals, STOP_SIGNALS } from './signals.js';
import { shellQuote } from './terminal.js';

/** Returns nothing where it has printed its outcome itself, to hold a tunnel open afterwards. */
export async function runConnect(
  output: Output,
  file: string,
  [program, ...args]: string[],
): Promise<Outcome | undefined> {
  const { signal, release } = abortOnSignals();
  const { close, findings, ...fields } = await connect(file, { signal, keep: !program }).finally(release);
  const ignore = (): void => {};
  // From here on a signal ends the command or the wait, and then we still have to close.
  for (const name of STOP_SIGNALS) process.on(name, ignore);
  try {
    if (program)
      return {
        exitCode: await runWith(fields.kubeconfig, program, args, output.json),
        findings,
        fields: { apiUrl: fields.apiUrl, tunnel: fields.tunnel },
      };
    await printOutcome(output, { findings, fields, text: `export KUBECONFIG=${shellQuote(fields.kubeconfig)}` });
    if (fields.tunnel) {
      process.stderr.write(
        `The tunnel to ${fields.apiUrl} is open. Use that line in another terminal, and press Ctrl-C here to close it.\n`,
      );
      await Promise.race(STOP_SIGNALS.map((name) => once(process, name)));
    }
    return undefined;
  } finally {
    await close();
  }
}

/** Returns the command's exit status, as a shell would give it. */
async function runWith(kubeconfig: string, program: string, args: string[], json: boolean): Promise<number> {
  // With --json, standard output is for the document alone.
  const child = spawn(program, args, {
    env: { ...process.env, KUBECONFIG: kubeconfig },
    stdio: ['inherit', json ? process.stderr : 'inherit', 'inherit'],
  });
  // A terminal sends Ctrl-C to the command too, so that one is passed on only where there is none.
  for (const name of STOP_SIGNALS)
    if (name !== 'SIGINT' || !process.stdin.isTTY) process.on(name, () => child.kill(name));
  const [code, signal] = (await once(child, 'exit').catch((cause: Error) => {
    throw new SlipwayError('command', `Cannot run ${program}: ${cause.message}`, {
      hint: 'Check that it is installed and on PATH.',
      cause,
    });
  })) as [number | null, NodeJS.Signals];
  return code ?? 128 + constants.signals[signal];
}
