import { isDeepStrictEqual } from 'node:util';
import { Ajv } from 'ajv';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import * as z from 'zod';
import { generatePassword, hashPassword } from '../../src/platforms/rosa/live/password.js';
import { storageObjects } from '../../src/platforms/rosa/manifests.js';
import { slotsOf } from '../../src/platforms/rosa/pools.js';
import { clusterRequest, nodePoolRequest } from '../../src/platforms/rosa/requests.js';
import { rosaSchema } from '../../src/platforms/rosa/spec.js';
import { checkCluster } from '../../src/sandbox/ocm/cluster-rules.js';
import * as simulator from '../../src/sandbox/ocm/requests.js';
import { BASE } from '../support/files.js';
import { description, named, noUpstream, recorded, upstreamText, violations } from '../support/upstream.js';

function flatten(value, path = '') {
  if (value === null || typeof value !== 'object') return [[path, value]];
  return Object.entries(value).flatMap(([key, item]) => flatten(item, path ? `${path}.${key}` : key));
}

/** The fields in which two bodies differ. Below the top, `kind` is only a label that Red Hat's SDK adds. */
function differences(ours, theirs) {
  const [a, b] = [ours, theirs].map((body) =>
    Object.fromEntries(flatten(JSON.parse(JSON.stringify(body))).filter(([path]) => !path.endsWith('.kind'))),
  );
  return [...new Set([...Object.keys(a), ...Object.keys(b)])]
    .filter((path) => !isDeepStrictEqual(a[path], b[path]))
    .sort();
}

/** Our body for the cluster that the recorded command line asked for. */
function ourCluster(theirs, fields) {
  const { sts } = theirs.aws;
  const spec = rosaSchema.parse({
    ...BASE,
    name: theirs.name,
    version: '4.19.10',
    region: theirs.region.id,
    ...fields,
  });
  return clusterRequest(spec, {
    account: theirs.aws.account_id,
    creatorArn: theirs.properties.rosa_creator_arn,
    version: spec.version,
    zones: theirs.nodes.availability_zones,
    machineCidr: spec.network.cidr!,
    privateSubnets: theirs.aws.subnet_ids,
    publicSubnets: ['subnet-public'],
    keyArn: theirs.aws.etcd_encryption.kms_key_arn,
    oidcConfigId: sts.oidc_config.id,
    roles: { installer: sts.role_arn, support: sts.support_role_arn, worker: sts.instance_iam_roles.worker_role_arn },
    operatorRoles: sts.operator_iam_roles,
    passwordHash: theirs.htpasswd?.users.items[0].hashed_password ?? `$2a$10$${'x'.repeat(53)}`,
  });
}

const ALWAYS = {
  'aws.audit_log.role_arn': 'rosa sends an empty string, which means none',
  'aws.kms_key_arn': 'we encrypt node disks with the same key as etcd',
  domain_prefix: 'we always send it, so that a long name gets a stable domain',
  'nodes.compute_root_volume.aws.size': 'we send the default, so that a change of it at OCM cannot look like drift',
  'properties.rosa_cli_version': 'reserved for the rosa CLI',
};
const ADMIN = {
  'htpasswd.users.items.0.hashed_password': 'that command line asked for no admin',
  'htpasswd.users.items.0.username': 'that command line asked for no admin',
};
const NO_PROXY = 'the cluster file has no proxy settings';

describe.skipIf(noUpstream)('our requests, beside those of the rosa CLI', () => {
  test.each([
    [
      'cluster-hcp-private-kms-proxy',
      {},
      {
        additional_trust_bundle: NO_PROXY,
        'proxy.http_proxy': NO_PROXY,
        'proxy.https_proxy': NO_PROXY,
        'proxy.no_proxy': NO_PROXY,
        'aws.additional_compute_security_group_ids.0': 'the cluster file has no extra groups',
      },
    ],
    [
      'cluster-hcp-external-auth-fips',
      { fips: true, pools: { workers: { autoscale: { min: 3, max: 6 } } } },
      {
        ...ADMIN,
        channel: 'OCM takes a channel or a channel group, and we send the group',
        'version.channel_group': 'the same',
        'external_auth_config.enabled': 'the cluster file has no external authentication',
      },
    ],
    [
      'cluster-hcp-govcloud',
      {},
      {
        ...ADMIN,
        'aws.billing_account_id': 'GovCloud is reported to refuse one, so it is sent only if the file names it',
      },
    ],
  ])('%s differs only for a reason', (name, fields, reasons) => {
    const theirs = recorded(name);
    const ours = JSON.parse(JSON.stringify(ourCluster(theirs, fields)));
    expect(differences(ours, theirs)).toEqual(Object.keys({ ...ALWAYS, ...reasons }).sort());
    expect(violations('clusters_mgmt', named('Cluster'), ours)).toEqual([]);
  });

  test('node-pool differs only for a reason', () => {
    const theirs = recorded('node-pool');
    const apps = {
      instanceType: 'm5.2xlarge',
      zone: 'us-east-1a',
      autoscale: { min: 1, max: 3 },
      diskGiB: 200,
      labels: theirs.labels,
      taints: theirs.taints,
    };
    const slot = slotsOf(rosaSchema.parse({ ...BASE, pools: { apps } }), ['us-east-1a']).at(-1)!;
    const ours = nodePoolRequest(slot, slot.id, theirs.subnet, 'openshift-v4.19.5');
    const reasons = {
      'aws_node_pool.additional_security_group_ids.0': 'the cluster file has no extra groups',
      'aws_node_pool.tags.team': "a node pool inherits the cluster's tags",
      'management_upgrade.max_surge': "OCM's default",
      'management_upgrade.max_unavailable': "OCM's default",
      'node_drain_grace_period.unit': "OCM's default",
      'node_drain_grace_period.value': "OCM's default",
    };
    expect(differences(ours, theirs)).toEqual(Object.keys(reasons));
    expect(violations('clusters_mgmt', named('NodePool'), ours)).toEqual([]);
  });

  test('the judge refuses a field or a value that the description lacks', () => {
    expect(
      violations('clusters_mgmt', named('NodePool'), { autoscaling: { min_replicas: 1 }, replicas: '1' }),
    ).toHaveLength(2);
  });

  test('our storage object fits the real CRD', () => {
    const { openAPIV3Schema } = parse(upstreamText('crds/layers/clustercsidrivers.operator.openshift.io.yaml')).spec
      .versions[0].schema;
    const strict = JSON.parse(JSON.stringify(openAPIV3Schema), (key, value) =>
      value?.properties && key !== 'metadata' ? { ...value, additionalProperties: false } : value,
    );
    const validate = new Ajv({ strict: false, validateFormats: false, unicodeRegExp: false }).compile(strict);
    const [object] = storageObjects(recorded('cluster-hcp-govcloud').aws.etcd_encryption.kms_key_arn);
    expect([validate(object), validate.errors]).toEqual([true, null]);
  });
});

describe.skipIf(noUpstream)('the simulator', () => {
  const BODIES = [
    [
      'clusterCreate',
      'Cluster',
      [
        'cluster-hcp-private-kms-proxy',
        'cluster-hcp-zero-egress',
        'cluster-hcp-external-auth-fips',
        'cluster-hcp-govcloud',
      ],
    ],
    ['clusterPatch', 'Cluster', []],
    ['nodePoolCreate', 'NodePool', ['node-pool']],
    ['nodePoolPatch', 'NodePool', ['node-pool-edit']],
    ['identityProviderCreate', 'IdentityProvider', ['idp-htpasswd']],
    ['groupUser', 'User', ['group-user']],
    ['deleteProtection', 'DeleteProtection', ['delete-protection']],
    ['oidcConfigCreate', 'OidcConfig', ['oidc-config-managed']],
    ['ingressPatch', 'Ingress', []],
    ['label', 'Label', ['ocm-role-link']],
  ] as const;

  function undescribed(ours, theirs, schemas, path) {
    const described = theirs?.$ref ? schemas[theirs.$ref.split('/').at(-1)] : theirs;
    if (!described) return [path];
    if (ours.items) return undescribed(ours.items, described.items, schemas, path);
    // On the wire, some lists are wrapped.
    if (described.items && ours.properties?.items) return undescribed(ours.properties.items, described, schemas, path);
    if (described.additionalProperties) return [];
    return Object.entries(ours.properties ?? {}).flatMap(([name, child]) =>
      undescribed(child, described.properties?.[name], schemas, `${path}.${name}`),
    );
  }

  test.each(BODIES)('%s takes what rosa sends, and no field that the description lacks', (name, kind, bodies) => {
    const { schemas } = description(kind === 'Label' ? 'accounts_mgmt' : 'clusters_mgmt').components;
    expect(undescribed(z.toJSONSchema(simulator[name]), named(kind), schemas, kind)).toEqual([]);
    for (const body of bodies) {
      expect(simulator[name].safeParse(recorded(body)).error).toBeUndefined();
      expect(simulator[name].safeParse({ ...recorded(body), unknown: 1 }).success).toBe(false);
    }
  });

  test.each([
    [(body) => (body.network.pod_cidr = '10.0.0.0/14'), /overlaps/],
    [(body) => (body.network.pod_cidr = '10.128.0.0/28'), /too small/],
    [(body) => (body.nodes.compute = 4), /multiple/],
    [(body) => body.aws.sts.operator_iam_roles.pop(), /operator roles/],
    [(body) => delete body.aws.etcd_encryption, /go together/],
    [(body) => delete body.aws.billing_account_id, /billing/],
    [(body) => (body.version.id = 'openshift-v4.19'), /not supported/],
    [(body) => (body.aws.sts.role_arn = body.aws.sts.support_role_arn), /distinct/],
  ])('enforces a server-side rule: %s', (spoil, reason) => {
    const body = recorded('cluster-hcp-private-kms-proxy');
    expect(checkCluster(body).raw_id).toBe('4.19.10');
    spoil(body);
    expect(() => checkCluster(body)).toThrow(reason);
  });
});

test("a generated password meets OCM's rules, and its hash has the form that rosa sends", async () => {
  const passwords = Array.from({ length: 500 }, () => generatePassword().reveal());
  expect(new Set(passwords.filter((password) => simulator.password.safeParse(password).success)).size).toBe(500);
  expect(await hashPassword(generatePassword())).toMatch(/^\$2a\$10\$.{53}$/);
});
