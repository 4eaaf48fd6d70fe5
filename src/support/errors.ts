import type { Finding } from './findings.js';

/** `input`: a bad file or bad usage. `found`: a check found something. `failed`: the run itself failed. */
export type ErrorKind = 'input' | 'found' | 'failed';

export interface ErrorOptions {
  kind?: ErrorKind;
  /** What to do next. */
  hint?: string;
  findings?: Finding[];
  /** The same call may succeed later, so a wait keeps going. */
  transient?: boolean;
  cause?: unknown;
}

/** An expected failure. `code` is stable; the wording is not. */
export class SlipwayError extends Error {
  override readonly name = 'SlipwayError';
  readonly code: string;
  readonly kind: ErrorKind;
  readonly hint: string | undefined;
  readonly findings: Finding[];
  readonly transient: boolean;

  constructor(code: string, message: string, options: ErrorOptions = {}) {
    super(message, { cause: options.cause });
    this.code = code;
    this.kind = options.kind ?? 'failed';
    this.hint = options.hint;
    this.findings = options.findings ?? [];
    this.transient = options.transient ?? false;
  }
}

export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && !error.message) return error.errors.map(messageOf).join('; ');
  return error instanceof Error ? error.message : String(error);
}

/** A rejection handler that turns the named errors, by `name` or `code`, into `undefined` and rethrows all others. */
export function absentOn(...names: string[]): (error: unknown) => undefined {
  return (error) => {
    const { name, code } = error as { name?: string; code?: string };
    if (names.some((wanted) => wanted === name || wanted === code)) return undefined;
    throw error;
  };
}

export function isTransient(error: unknown): error is SlipwayError {
  return error instanceof SlipwayError && error.transient;
}
