import { refuseUnshown } from '../engine/consent.js';
import { acquireLease } from '../engine/lease.js';
import type { StageRun, Work } from '../engine/stage.js';
import type { Store } from '../engine/store.js';
import { MINUTE, waitFor } from '../support/wait.js';
import type { Variables } from './part.js';
import { type Root, renderRoot } from './root.js';
import { type Credentials, Workspace } from './workspace.js';

// What clusters share has a state of its own, and outlives them all.

export interface SharedState {
  store: Store;
  name: string;
  who: string;
  credentials: Credentials;
}

export interface SharedWork {
  root: Root;
  variables: Variables;
  /** The ids of what exists and is ours, by address. State may lack it, or be another region's. */
  imports: Record<string, string>;
  changes: Work['changes'];
}

const backendOf = ({ store, name }: SharedState): ReturnType<Store['backend']> =>
  store.backend(`shared/${name}.tfstate`);

/** Runs `act` while no other cluster's run works on the shared state. Look again inside it: another may have done the work. */
export async function withSharedLease(
  shared: SharedState,
  run: StageRun,
  act: (run: StageRun) => Promise<void>,
): Promise<void> {
  const request = {
    store: shared.store,
    key: `locks/shared/${shared.name}.json`,
    who: shared.who,
    command: 'up',
    onTakeover: backendOf(shared).unlock,
  };
  const lease = await waitFor(
    { ...run, what: 'another run to finish the shared resources', timeoutMs: 15 * MINUTE },
    () => acquireLease(request),
  );
  try {
    await act({ ...run, signal: AbortSignal.any([run.signal, lease.lost]) });
  } finally {
    // A lease that cannot be released lapses, and the error that matters is the one from above.
    await lease.release().catch(() => {});
  }
}

/** Applies just these changes, and stops if OpenTofu wants any other. */
export async function applyShared(
  shared: SharedState,
  { root, variables, imports, changes }: SharedWork,
  run: StageRun,
): Promise<void> {
  if (changes.length === 0) return;
  run.progress('Planning with OpenTofu');
  const workspace = await Workspace.open(
    { files: renderRoot(root), variables, imports, backend: backendOf(shared) },
    shared.credentials,
    run.signal,
  );
  try {
    const plan = await workspace.plan({
      targets: [...changes.map((change) => change.address), ...Object.keys(imports)],
    });
    refuseUnshown(changes, plan.changes);
    await workspace.apply(plan, run.progress);
  } finally {
    await workspace.close();
  }
}
