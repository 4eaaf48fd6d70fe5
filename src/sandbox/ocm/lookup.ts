import type { Context } from 'hono';
import type { Cluster, Ocm, OidcConfig } from './model.js';
import { type Env, found, refuseUnless } from './wire.js';

/** What belongs to another organization does not exist. */
export function visible<T extends Cluster | OidcConfig>(c: Context<Env>, all: Map<string, T>): T[] {
  return [...all.values()].filter((item) => item.organization === c.var.organization);
}

export function clusterOf(ocm: Ocm, c: Context<Env>): Cluster {
  const id = c.req.param('cluster');
  return found(
    visible(c, ocm.clusters).find((cluster) => cluster.id === id && !ocm.conditions.settings.hideClusters),
    `Cluster '${id}'`,
  );
}

export function readyClusterOf(ocm: Ocm, c: Context<Env>): Cluster {
  const cluster = clusterOf(ocm, c);
  refuseUnless(cluster.state === 'ready', `Cluster '${cluster.id}' is not ready`);
  return cluster;
}
