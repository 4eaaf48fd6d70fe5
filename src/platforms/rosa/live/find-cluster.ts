import { quote } from '../../../ocm/client.js';
import type { Cluster } from '../../../ocm/types.js';
import type { Rosa } from './context.js';

/** Finds our cluster, also where the reply to its creation was lost: no other has our OIDC configuration. */
export async function findCluster({
  spec,
  ocm,
  memory,
}: Pick<Rosa, 'spec' | 'ocm' | 'memory'>): Promise<Cluster | undefined> {
  const { clusterId, clusterRequested, oidc } = memory.get();
  if (clusterId) return ocm.find<Cluster>(`/clusters/${clusterId}`);
  if (!clusterRequested || !oidc) return undefined;
  const named = await ocm.list<Cluster>('/clusters', { search: `name = ${quote(spec.name)}` });
  return named.find((cluster) => cluster.aws?.sts?.oidc_config?.id === oidc.id);
}

export async function rememberCluster({ memory }: Rosa, cluster: Cluster): Promise<void> {
  const ids = [...memory.get().infraIds, cluster.id, cluster.infra_id ?? cluster.id];
  await memory.set({ clusterId: cluster.id, infraIds: [...new Set(ids)], needsSweep: true });
}

/** OCM's own account of what is going on. */
export function troubleOf({ status = {} }: Cluster): string | undefined {
  return (
    [status.provision_error_code, status.provision_error_message || status.description].filter(Boolean).join(': ') ||
    undefined
  );
}
