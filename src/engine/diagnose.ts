import { messageOf, SlipwayError } from '../support/errors.js';
import type { Diagnosis } from './platform.js';

/** Runs one of `doctor`'s tests, which returns what it found or throws what is wrong. */
export function diagnose(name: string, test: () => Promise<string>): Promise<Diagnosis> {
  return test().then(
    (message) => ({ name, ok: true, message }),
    (error: unknown) => ({
      name,
      ok: false,
      message: messageOf(error),
      hint: error instanceof SlipwayError ? error.hint : undefined,
    }),
  );
}
