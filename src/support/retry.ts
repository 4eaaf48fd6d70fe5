import pRetry from 'p-retry';
import { isTransient } from './errors.js';

/** Tries again, with a growing and random pause, for about 15 s in all. A result that has come is never thrown away. */
export async function retrying<T>(
  signal: AbortSignal,
  act: () => Promise<T>,
  worthRetrying: (error: unknown) => boolean = isTransient,
): Promise<T> {
  let result: { value: T } | undefined;
  const attempt = async (): Promise<void> => {
    result = { value: await act() };
  };
  try {
    await pRetry(attempt, {
      retries: 6,
      minTimeout: 150,
      randomize: true,
      signal,
      shouldRetry: ({ error }) => worthRetrying(error),
    });
  } catch (error) {
    // p-retry throws on an abort even after a success, whose reply may hold the only copy of a new id.
    if (!result) throw error;
  }
  return (result as { value: T }).value;
}
