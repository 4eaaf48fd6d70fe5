import { type StageRun, type Step, type Work, workOf } from '../engine/stage.js';
import { messageOf } from '../support/errors.js';
import { MINUTE, waitFor } from '../support/wait.js';
import type { KubeClient } from './client.js';
import { addressOf, differences, type KubeObject } from './object.js';

/** The work that makes the cluster hold these objects. `connect` gives `undefined` while there is no cluster. */
export async function objectsWork(
  objects: KubeObject[],
  connect: () => Promise<KubeClient | undefined>,
  run: StageRun,
): Promise<Work> {
  const everything = objects.map((object) => ({ action: 'create' as const, address: addressOf(object) }));
  try {
    const kube = objects.length > 0 ? await connect() : undefined;
    if (!kube) return { changes: everything };
    return workOf((await Promise.all(objects.map((object) => stepsFor(kube, object, run)))).flat());
  } catch (error) {
    if (!run.preview || run.signal.aborted) throw error;
    return { changes: everything.map((change) => ({ ...change, detail: 'not checked' })), unchecked: messageOf(error) };
  }
}

async function stepsFor(kube: KubeClient, object: KubeObject, run: StageRun): Promise<Step[]> {
  const live = await kube.get(object);
  const fields = differences(object, live);
  if (fields.length === 0) return [];
  const address = addressOf(object);
  return [
    {
      change: live ? { action: 'update', address, detail: fields.join(', ') } : { action: 'create', address },
      run: () => waitFor({ ...run, what: address, timeoutMs: 10 * MINUTE }, () => kube.apply(object)),
    },
  ];
}
