import { CLUSTER_KEY } from '../../../aws/parts/sources.js';
import { type Stage, workOf } from '../../../engine/stage.js';
import { objectsWork } from '../../../kube/objects-work.js';
import { storageObjects } from '../manifests.js';
import { isReady, type Rosa } from './context.js';
import type { Gateway } from './gateway.js';

/** Proves that the administrator can really sign in, by the way that `connect` will take. */
export function loginStage(gateway: Gateway): Stage {
  return { name: 'login', needs: ['admin', 'access'], plan: async (run) => workOf([], () => gateway.kube(run)) };
}

export function storageStage(rosa: Rosa, gateway: Gateway): Stage {
  return {
    name: 'storage',
    needs: ['login'],
    plan: (run) => {
      const key =
        rosa.spec.encryption.cluster === 'provider'
          ? undefined
          : (rosa.stack.output<string>(CLUSTER_KEY) ?? 'not made yet');
      return objectsWork(
        storageObjects(key),
        async () => (isReady(await rosa.cluster()) ? gateway.kube(run) : undefined),
        run,
      );
    },
  };
}
