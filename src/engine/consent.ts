import { SlipwayError } from '../support/errors.js';
import type { Action } from './stage.js';

interface Act {
  action: Action;
  address: string;
}

// What was still to be made may turn out to be partly there, and what was to be replaced may be half replaced.
const COVERS: Record<Action, Action[]> = {
  create: ['create', 'update'],
  update: ['update'],
  replace: ['replace', 'create', 'update', 'delete'],
  delete: ['delete'],
};

/** The changes that `shown` does not cover. Consent is by address and action, since some values exist only later. */
export function notShown<T extends Act>(shown: readonly Act[], changes: readonly T[]): T[] {
  const covered = new Set(
    shown.flatMap(({ action, address }) => COVERS[action].map((implied) => `${implied} ${address}`)),
  );
  return changes.filter(({ action, address }) => !covered.has(`${action} ${address}`));
}

export function listChanges(changes: readonly Act[]): string {
  return changes.map(({ action, address }) => `${action} ${address}`).join(', ');
}

export function refuseUnshown(shown: readonly Act[], changes: readonly Act[]): void {
  const unseen = notShown(shown, changes);
  if (unseen.length === 0) return;
  throw new SlipwayError('not-shown', `The stage would now do what the plan did not show: ${listChanges(unseen)}.`, {
    hint: 'Something changed since the plan was made. Run the command again to review a new one.',
  });
}
