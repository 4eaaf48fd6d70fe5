import { isDeepStrictEqual } from 'node:util';
import type * as z from 'zod';
import { fault, formatPath, type Problem } from '../support/findings.js';
import { valueAt } from '../support/json.js';
import { fieldsOf, shapeOf } from './shape.js';

/** The values that cannot change once the cluster exists, by path. A field that is not set is `null`. */
export type FrozenValues = Record<string, unknown>;

export function frozenValues<Spec>(
  rules: { schema: z.ZodType; alsoFrozen(spec: Spec): FrozenValues },
  spec: Spec,
): FrozenValues {
  const leaves = [...fieldsOf(shapeOf(rules.schema))].filter(
    ({ change, shape }) => change === 'frozen' && !shape.properties,
  );
  return {
    ...Object.fromEntries(leaves.map(({ path }) => [formatPath(path), valueAt(spec, path) ?? null])),
    ...rules.alsoFrozen(spec),
  };
}

const show = (value: unknown): string => (value === null ? 'not set' : JSON.stringify(value));

/** A field that `before` does not list came with a later release, so it cannot have changed. */
export function frozenChanges(before: FrozenValues, now: FrozenValues): Problem[] {
  return Object.keys(now)
    .filter((name) => name in before && !isDeepStrictEqual(before[name], now[name]))
    .map((name) =>
      fault(
        'frozen-field',
        name.split('.'),
        `${name} cannot change once the cluster exists: it was ${show(before[name])} and is now ${show(now[name])}.`,
        'Put the old value back, or build a new cluster under another name and move to it.',
      ),
    );
}
