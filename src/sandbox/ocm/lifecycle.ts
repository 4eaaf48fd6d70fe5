import { setTimeout as delay } from 'node:timers/promises';
import {
  CreateSecurityGroupCommand,
  CreateTagsCommand,
  DeleteVolumeCommand,
  DescribeVolumesCommand,
} from '@aws-sdk/client-ec2';
import { compare } from 'bcryptjs';
import { messageOf } from '../../support/errors.js';
import { startControlPlane } from '../openshift/control-plane.js';
import { syncNodes } from '../openshift/nodes.js';
import { checkIdentity, checkSubnets } from './account-checks.js';
import type { Cluster, Ocm, Pool } from './model.js';

// What OCM does in the background.

export const apiUrlOf = ({ domain }: Cluster): string => `https://api.${domain}:443`;

function enqueue(cluster: Cluster, code: string, work: () => Promise<void>): void {
  cluster.queue = cluster.queue.then(work).catch((error: unknown) => {
    cluster.state = 'error';
    cluster.error = { code, message: messageOf(error) };
  });
}

export function install(ocm: Ocm, cluster: Cluster): void {
  const { id, request, vpcId } = cluster;
  const { installMs, failInstall } = ocm.conditions.settings;
  const isDoomed = (): boolean => cluster.state === 'uninstalling';
  enqueue(cluster, 'OCM5001', async () => {
    const started = Date.now();
    const { ec2 } = ocm.aws(request.region.id);
    await ec2.send(
      new CreateTagsCommand({
        Resources: request.aws.subnet_ids,
        Tags: [{ Key: `kubernetes.io/cluster/${id}`, Value: 'shared' }],
      }),
    );
    // The real uninstaller is known to leave this group behind, where it blocks the VPC.
    const TagSpecifications = [
      { ResourceType: 'security-group' as const, Tags: [{ Key: 'api.openshift.com/id', Value: id }] },
    ];
    await ec2.send(
      new CreateSecurityGroupCommand({
        VpcId: vpcId,
        GroupName: `${id}-vpce-private-router`,
        Description: 'VPC endpoint security group',
        TagSpecifications,
      }),
    );
    if (isDoomed()) return;
    cluster.state = 'installing';
    if (failInstall) throw new Error('The sandbox was set to fail this install');

    const usersNamed = (name: string): { hash: string; validFrom: number }[] =>
      [...cluster.providers.values()]
        .flatMap(({ users }) => [...users.values()])
        .filter((user) => user.username === name);
    cluster.api = await startControlPlane(ocm, {
      id,
      vpcId,
      apiUrl: apiUrlOf(cluster),
      oauthUrl: `https://oauth.${cluster.domain}:443`,
      isPublic: () => request.api?.listening !== 'internal',
      directory: {
        accepts: async (name, password) =>
          (
            await Promise.all(
              usersNamed(name).map(async (user) => user.validFrom <= Date.now() && compare(password, user.hash)),
            )
          ).includes(true),
        groupsOf: (name) => Object.keys(cluster.groups).filter((group) => cluster.groups[group]?.has(name)),
      },
    });
    // Read each time, so that a test can end a long install.
    while (!isDoomed() && Date.now() - started < Math.min(installMs, ocm.conditions.settings.installMs))
      await delay(50);
    if (!isDoomed()) cluster.state = 'ready';
  });
  for (const pool of cluster.pools.values()) reconcilePool(ocm, cluster, pool);
}

export function reconcilePool({ conditions }: Ocm, cluster: Cluster, pool: Pool): void {
  const due = cluster.queue.then(() => delay(conditions.settings.nodeMs));
  void due.then(() =>
    enqueue(cluster, 'OCM5001', async () => {
      if (!cluster.api || cluster.state !== 'ready') return;
      const { id, replicas, autoscaling, labels, taints = [], aws_node_pool } = pool.request;
      const count = pool.deleted ? 0 : (autoscaling?.min_replica ?? replicas ?? 0);
      const placed = {
        'topology.kubernetes.io/zone': pool.zone,
        'node.kubernetes.io/instance-type': aws_node_pool.instance_type,
      };
      await syncNodes(cluster.api, { name: id, count, labels: { ...labels, ...placed }, taints });
      pool.nodes = count;
      if (pool.deleted) cluster.pools.delete(id);
    }),
  );
}

export function uninstall(ocm: Ocm, cluster: Cluster): void {
  cluster.state = 'uninstalling';
  enqueue(cluster, 'OCM5003', async () => {
    await Promise.all([cluster.api?.stop(), delay(ocm.conditions.settings.uninstallMs)]);
    cluster.api = undefined;
    const aws = ocm.aws(cluster.request.region.id);
    // It works through the cluster's roles and network, so these must have stayed to the end.
    await checkIdentity(aws, cluster.request, cluster.organization, cluster.oidc);
    await checkSubnets(aws, cluster.request);
    const { Volumes = [] } = await aws.ec2.send(
      new DescribeVolumesCommand({ Filters: [{ Name: `tag:kubernetes.io/cluster/${cluster.id}`, Values: ['owned'] }] }),
    );
    for (const { VolumeId } of Volumes) await aws.ec2.send(new DeleteVolumeCommand({ VolumeId }));
    ocm.clusters.delete(cluster.id);
  });
}
