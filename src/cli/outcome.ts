import { type ErrorKind, type Finding, maskUrlPasswords, SlipwayError } from '../index.js';
import { colorsFor, plain } from './terminal.js';

export const EXIT: Record<ErrorKind | 'done', number> = { done: 0, failed: 1, input: 2, found: 3 };

/** How a command ended, for people and for `--json`. */
export interface Outcome {
  exitCode?: number;
  findings?: Finding[];
  /** More fields of the JSON document. */
  fields?: object;
  /** For standard output, where there is no `--json`. */
  text?: string;
}

export interface Output {
  json: boolean;
  /** Fields that the document has even if the command fails. */
  fields: object;
  /** Findings that have been printed already. */
  shown: Set<Finding>;
}

export async function printFindings(
  output: Output,
  findings: Finding[],
  stream: NodeJS.WriteStream = process.stderr,
): Promise<void> {
  const fresh = findings.filter((finding) => !output.shown.has(finding));
  if (fresh.length === 0) return;
  for (const finding of fresh) output.shown.add(finding);
  const { formatFindings } = await import('./findings-view.js');
  stream.write(`${formatFindings(fresh, colorsFor(stream))}\n\n`);
}

export async function printOutcome(
  output: Output,
  { exitCode = EXIT.done, findings = [], fields, text }: Outcome,
  error?: object,
): Promise<void> {
  process.exitCode = exitCode;
  if (output.json) {
    process.stdout.write(
      `${JSON.stringify({ ok: exitCode === EXIT.done, findings, ...output.fields, ...fields, error }, null, 2)}\n`,
    );
    return;
  }
  await printFindings(output, findings);
  if (text) process.stdout.write(`${text}\n`);
}

export async function printFailure(output: Output, thrown: unknown): Promise<void> {
  const { code, kind, hint, findings, message } =
    thrown instanceof SlipwayError
      ? thrown
      : new SlipwayError('failed', thrown instanceof Error ? thrown.message : String(thrown));
  const said = maskUrlPasswords(message);
  await printOutcome(output, { exitCode: EXIT[kind], findings }, { code, message: said, hint });
  if (process.env.SLIPWAY_DEBUG)
    process.stderr.write(
      `${maskUrlPasswords(String((thrown as Error).stack))}\n${maskUrlPasswords(String(((thrown as Error).cause as Error | undefined)?.stack ?? ''))}\n`,
    );
  // The findings of a bad file say it all.
  if (output.json || code === 'invalid-file') return;
  const colors = colorsFor(process.stderr);
  process.stderr.write(
    `${colors.red(colors.bold('Error:'))} ${plain(said)}\n${hint ? `${colors.cyan('Next:')} ${plain(hint)}\n` : ''}`,
  );
}
