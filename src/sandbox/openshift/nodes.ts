import type { ApiServer } from './api-server.js';

export interface NodeGroup {
  name: string;
  count: number;
  labels: Record<string, string>;
  taints: unknown[];
}

const GROUP_LABEL = 'hypershift.openshift.io/nodePool';

/** Makes the API server hold exactly this group's Node objects. No kubelet stands behind them, so pods do not run. */
export async function syncNodes(api: ApiServer, { name, count, labels, taints }: NodeGroup): Promise<void> {
  await api.call('DELETE', `/api/v1/nodes?labelSelector=${encodeURIComponent(`${GROUP_LABEL}=${name}`)}`);
  const now = new Date().toISOString();
  for (let i = 1; i <= count; i++) {
    const node = `${name}-node-${i}`;
    await api.call('POST', '/api/v1/nodes', {
      metadata: { name: node, labels: { ...labels, [GROUP_LABEL]: name, 'node-role.kubernetes.io/worker': '' } },
      status: {
        conditions: [
          { type: 'Ready', status: 'True', reason: 'KubeletReady', lastHeartbeatTime: now, lastTransitionTime: now },
        ],
        nodeInfo: { kubeletVersion: (await api.call<{ gitVersion: string }>('GET', '/version')).gitVersion },
      },
    });
    // Admission taints a new node as not ready, and no controller runs here to lift that.
    await api.call('PATCH', `/api/v1/nodes/${node}`, { spec: { taints } });
  }
}
