import { NotYet, SECOND, waitFor } from '../../support/wait.js';
import type { ApiServer } from './api-server.js';

/** Makes the API server take a kind of OpenShift's, with any fields. Conformance tests hold our objects to the real CRDs. */
export async function serveKind(
  api: ApiServer,
  apiVersion: string,
  kind: string,
  scope: 'Cluster' | 'Namespaced' = 'Cluster',
): Promise<void> {
  const [group, name] = apiVersion.split('/');
  const plural = `${kind.toLowerCase()}${kind.endsWith('s') ? 'es' : 's'}`;
  const versions = [
    {
      name,
      served: true,
      storage: true,
      schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
    },
  ];
  await api.call('POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', {
    metadata: { name: `${plural}.${group}` },
    spec: { group, scope, names: { plural, kind }, versions },
  });
  await waitFor({ what: kind, timeoutMs: 60 * SECOND }, () =>
    api.call('GET', `/apis/${apiVersion}/${plural}`).catch((error: unknown) => new NotYet(String(error))),
  );
}
