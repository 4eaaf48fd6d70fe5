import { CLUSTER_KEY } from '../../../aws/parts/sources.js';
import { type Stage, workOf } from '../../../engine/stage.js';
import type { KubeObject } from '../../../kube/object.js';
import { objectsStage } from '../../../kube/objects-stage.js';
import { storageObjects } from '../manifests.js';
import { isReady, type Rosa } from './context.js';
import type { Gateway } from './gateway.js';

/** Proves that the administrator can really sign in, by the way that `connect` will take. */
export function loginStage(gateway: Gateway): Stage {
  return {
    name: 'login',
    needs: ['admin', 'access', 'api-access'],
    plan: async (run) => workOf([], async () => (await gateway.kube(run)).list('v1', 'Namespace')),
  };
}

export function inCluster(
  rosa: Rosa,
  gateway: Gateway,
  name: string,
  objects: () => KubeObject[],
  more: { needs?: string[]; destructive?: boolean } = {},
): Stage {
  const connect: Parameters<typeof objectsStage>[0]['connect'] = async (run) =>
    isReady(await rosa.cluster()) ? gateway.kube(run) : undefined;
  return objectsStage({
    ...more,
    name,
    needs: ['login', ...(more.needs ?? [])],
    record: rosa.record,
    objects,
    connect,
  });
}

export function storageStage(rosa: Rosa, gateway: Gateway): Stage {
  return inCluster(rosa, gateway, 'storage', () =>
    storageObjects(rosa.spec, rosa.stack.output(CLUSTER_KEY) ?? 'not made yet'),
  );
}
