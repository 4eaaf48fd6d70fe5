import * as z from 'zod';
import type { ClusterRecord } from '../engine/record.js';
import { type Stage, type StageRun, type Step, type Work, workOf } from '../engine/stage.js';
import { messageOf } from '../support/errors.js';
import { differences, stableJson } from '../support/json.js';
import { digest } from '../support/names.js';
import { MINUTE, waitFor } from '../support/wait.js';
import type { KubeClient } from './client.js';
import { addressOf, type KubeObject } from './object.js';

const ownedSchema = z.object({
  /** What we have applied, by address. The digest shows a field that the file no longer sets. */
  objects: z
    .record(
      z.string(),
      z.object({
        apiVersion: z.string(),
        kind: z.string(),
        metadata: z.object({ name: z.string(), namespace: z.string().optional() }),
        digest: z.string(),
      }),
    )
    .default({}),
});

export interface ObjectsOptions {
  name: string;
  needs: string[];
  record: ClusterRecord;
  objects: () => KubeObject[];
  /** Gives `undefined` while there is no cluster. */
  connect: (run: StageRun) => Promise<KubeClient | undefined>;
  /** Removing one of these objects takes nodes or workloads with it. */
  destructive?: boolean;
}

/** A stage that makes the cluster hold these objects, and deletes those that it applied before and no longer has. */
export function objectsStage({ name, needs, record, objects, connect, destructive }: ObjectsOptions): Stage {
  const section = record.section(`objects/${name}`, ownedSchema);
  const note = (address: string, entry?: z.output<typeof ownedSchema>['objects'][string]): Promise<void> =>
    section.set({
      objects: Object.fromEntries([
        ...Object.entries(section.get().objects).filter(([other]) => other !== address),
        ...(entry ? [[address, entry]] : []),
      ]),
    });

  const applySteps = async (kube: KubeClient, object: KubeObject, run: StageRun): Promise<Step[]> => {
    const { apiVersion, kind, metadata } = object;
    const address = addressOf(object);
    const entry = {
      apiVersion,
      kind,
      metadata: { name: metadata.name, namespace: metadata.namespace },
      digest: digest(stableJson(object)),
    };
    const live = await kube.get(object);
    const fields = differences(object, live);
    if (fields.length === 0 && section.get().objects[address]?.digest === entry.digest) return [];
    const apply = async (): Promise<void> => {
      await note(address, { ...entry, digest: '' });
      await waitFor({ ...run, what: address, timeoutMs: 15 * MINUTE }, () => kube.apply(object));
      await note(address, entry);
    };
    return [
      {
        change: live
          ? { action: 'update', address, detail: fields.join(', ') || undefined }
          : { action: 'create', address },
        run: apply,
      },
    ];
  };

  const plan = async (run: StageRun): Promise<Work> => {
    const wanted = objects();
    const addresses = new Set(wanted.map(addressOf));
    const stale = Object.entries(section.get().objects).filter(([address]) => !addresses.has(address));
    const creations = [...addresses].map((address) => ({ action: 'create' as const, address }));
    const deletion = (address: string): Step['change'] => ({ action: 'delete', address, destructive });
    try {
      const kube = await connect(run);
      if (!kube) return { changes: creations };
      const applying = await Promise.all(wanted.map((object) => applySteps(kube, object, run)));
      const deleting = stale.map(
        ([address, object]): Step => ({
          change: deletion(address),
          run: () => kube.delete(object).then(() => note(address)),
        }),
      );
      return workOf([...applying.flat(), ...deleting]);
    } catch (error) {
      if (!run.preview || run.signal.aborted) throw error;
      const changes = [...creations, ...stale.map(([address]) => deletion(address))];
      return { changes: changes.map((change) => ({ ...change, detail: 'not checked' })), unchecked: messageOf(error) };
    }
  };

  return {
    name,
    needs,
    idle: () => objects().length === 0 && Object.keys(section.get().objects).length === 0,
    plan,
    // The objects go with the cluster.
    planRemoval: async () => workOf([], () => section.set({ objects: {} })),
  };
}
