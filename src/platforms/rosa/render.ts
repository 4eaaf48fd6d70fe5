import { isKeyArn } from '../../aws/fields.js';
import { toYaml } from '../../kube/object.js';
import { versionId } from '../../ocm/types.js';
import { isMinorOnly } from '../../spec/versions.js';
import type { Files } from '../../support/files.js';
import { stableJson } from '../../support/json.js';
import { renderRoot } from '../../terraform/root.js';
import { storageObjects } from './manifests.js';
import { rosaRoot } from './parts/root.js';
import { offlineZones, slotsOf } from './pools.js';
import { clusterRequest, type LiveValues, nodePoolRequest } from './requests.js';
import type { RosaSpec } from './spec.js';

const patchOf = (version: string): string => (isMinorOnly(version) ? `${version}.<newest patch>` : version);

/** What the file says, and a placeholder in angle brackets for the rest. */
function placeholders(spec: RosaSpec): LiveValues {
  const { existing, cidr } = spec.network;
  const zones = offlineZones(spec);
  const key = spec.encryption.cluster;
  return {
    account: spec.aws.account ?? '<account>',
    creatorArn: '<caller>',
    version: patchOf(spec.version),
    zones,
    machineCidr: cidr ?? '<range of the VPC>',
    privateSubnets: existing?.privateSubnets ?? zones.map((_, i) => `<private subnet ${i + 1}>`),
    publicSubnets: existing?.publicSubnets ?? zones.map((_, i) => `<public subnet ${i + 1}>`),
    keyArn: key === 'create' ? '<cluster key>' : isKeyArn(key) ? key : undefined,
    oidcConfigId: '<OIDC configuration>',
    roles: { installer: '<installer role>', support: '<support role>', worker: '<worker role>' },
    operatorRoles: [{ namespace: '<namespace>', name: '<each operator that OCM lists>', role_arn: '<its role>' }],
    passwordHash: '<hash of the generated password>',
  };
}

export function renderRosa(spec: RosaSpec): Files {
  const live = placeholders(spec);
  const terraform = Object.entries(renderRoot(rosaRoot(spec))).map(([name, text]) => [`terraform/${name}`, text]);
  const pools = slotsOf(spec, live.zones).map((slot) => {
    const subnet = live.privateSubnets[slot.index] ?? `<private subnet in ${slot.zone}>`;
    return [
      `ocm/node-pools/${slot.id}.json`,
      stableJson(
        nodePoolRequest(slot, slot.id, subnet, versionId(patchOf(slot.pool.version ?? spec.version), spec.channel)),
      ),
    ];
  });
  const manifests = storageObjects(live.keyArn).map((object) => [
    `manifests/storage/${object.kind.toLowerCase()}-${object.metadata.name}.yaml`,
    toYaml(object),
  ]);
  return {
    ...Object.fromEntries([...terraform, ...pools, ...manifests]),
    'ocm/cluster.json': stableJson(clusterRequest(spec, live)),
  };
}
