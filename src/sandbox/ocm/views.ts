import { apiUrlOf } from './lifecycle.js';
import type { Cluster, OidcConfig, Pool } from './model.js';
import { CLUSTERS, link } from './wire.js';

// Replies do not echo requests: secrets and some ids are left out, and the service adds tags and defaults.

export const hrefOf = ({ id }: Cluster): string => `${CLUSTERS}/clusters/${id}`;

export function oidcView({ id, issuer, organization, created }: OidcConfig): object {
  return {
    id,
    href: `${CLUSTERS}/oidc_configs/${id}`,
    issuer_url: `https://${issuer}`,
    managed: true,
    reusable: true,
    organization_id: organization.id,
    creation_timestamp: created,
  };
}

export function clusterView(cluster: Cluster): object {
  const { id, request, state, error, domain } = cluster;
  const { htpasswd: _, ingresses: __, aws, ...asked } = request;
  const { account_id: ___, ...awsShown } = aws;
  const href = hrefOf(cluster);
  const up = state === 'ready';
  const lists = {
    groups: 'Group',
    identity_providers: 'IdentityProvider',
    ingresses: 'Ingress',
    node_pools: 'NodePool',
  };
  return {
    ...asked,
    ...Object.fromEntries(Object.entries(lists).map(([name, kind]) => [name, link(`${kind}List`, `${href}/${name}`)])),
    kind: 'Cluster',
    id,
    href,
    external_id: cluster.externalId,
    infra_id: state === 'validating' ? undefined : id,
    creation_timestamp: cluster.created,
    state,
    status: {
      state,
      description: '',
      dns_ready: up,
      oidc_ready: true,
      provision_error_code: error?.code ?? '',
      provision_error_message: error?.message ?? '',
      current_compute: [...cluster.pools.values()].reduce((sum, pool) => sum + pool.nodes, 0),
    },
    product: link('Product', `${CLUSTERS}/products/rosa`, 'rosa'),
    flavour: link('Flavour', `${CLUSTERS}/flavours/osd-4`, 'osd-4'),
    region: link('CloudRegion', `${CLUSTERS}/cloud_providers/aws/regions/${request.region.id}`, request.region.id),
    version: cluster.version,
    fips: request.fips || undefined,
    additional_trust_bundle: request.additional_trust_bundle && 'REDACTED',
    domain_prefix: domain.split('.')[0],
    dns: { base_domain: domain.split('.').slice(1).join('.') },
    api: { listening: request.api?.listening ?? 'external', url: up ? apiUrlOf(cluster) : undefined },
    console: up ? { url: `https://console-openshift-console.apps.rosa.${domain}` } : undefined,
    delete_protection: { enabled: cluster.protected },
    aws: {
      ...awsShown,
      tags: { ...aws.tags, 'red-hat-managed': 'true', 'red-hat-clustertype': 'rosa' },
      sts: {
        ...aws.sts,
        enabled: true,
        managed_policies: true,
        oidc_config: oidcView(cluster.oidc),
        oidc_endpoint_url: `https://${cluster.oidc.issuer}`,
      },
    },
  };
}

export function poolView(cluster: Cluster, { request, version, zone, nodes }: Pool): object {
  const { labels = {}, taints = [], aws_node_pool } = request;
  return {
    auto_repair: true,
    ...request,
    kind: 'NodePool',
    href: `${hrefOf(cluster)}/node_pools/${request.id}`,
    availability_zone: zone,
    labels: Object.keys(labels).length > 0 ? labels : undefined,
    taints: taints.length > 0 ? taints : undefined,
    version: link('Version', version.href, version.id),
    aws_node_pool: {
      root_volume: { size: 300 },
      ec2_metadata_http_tokens: 'optional',
      ...aws_node_pool,
      tags: {
        ...cluster.request.aws.tags,
        ...aws_node_pool.tags,
        'api.openshift.com/id': cluster.id,
        'red-hat-managed': 'true',
      },
    },
    status: {
      current_replicas: nodes,
      message: nodes < (request.autoscaling?.min_replica ?? request.replicas ?? 0) ? 'WaitingForAvailableMachines' : '',
    },
  };
}
