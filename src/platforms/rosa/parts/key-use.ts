import { partitionOf } from '../../../aws/partition.js';
import { type ClusterKeyUse, USE_KEY } from '../../../aws/parts/keys.js';
import { ACCOUNT_ID, source } from '../../../aws/parts/sources.js';
import { type Body, type Expression, template, type Value } from '../../../terraform/expression.js';
import { operatorRoleName } from '../names.js';
import type { RosaSpec } from '../spec.js';

export const INSTALLER_ROLE = source(
  undefined,
  'installer_role_arn',
  'string',
  'The shared role with which OCM installs clusters.',
);

/** Who in a hosted cluster may use the cluster key, and for what. */
export function clusterKeyUse(spec: RosaSpec): ClusterKeyUse {
  return {
    // ROSA's managed policies allow only keys with this tag.
    tags: { 'red-hat': 'true' },
    statements: (part) => {
      const operator = (namespace: string, name: string): Expression =>
        template`arn:${partitionOf(spec.region)}:iam::${part.input(ACCOUNT_ID)}:role/${operatorRoleName(spec, namespace, name)}`;
      // A key policy cannot name a role that does not exist yet, and forgets one that is made again. The key comes
      // before the roles and outlives them, so it names them in a condition.
      const allow = (Sid: string, roles: Expression[], Action: string[], more: Body = {}): Value => ({
        Sid,
        Effect: 'Allow',
        Principal: { AWS: '*' },
        Action,
        Resource: '*',
        Condition: {
          ArnEquals: { 'aws:PrincipalArn': roles },
          StringEquals: { 'kms:CallerAccount': part.input(ACCOUNT_ID) },
          ...more,
        },
      });
      const volumes = operator('openshift-cluster-csi-drivers', 'ebs-cloud-credentials');
      return [
        allow(
          'NodeDisks',
          [part.input(INSTALLER_ROLE), operator('kube-system', 'capa-controller-manager')],
          ['kms:CreateGrant', 'kms:DescribeKey', 'kms:GenerateDataKeyWithoutPlaintext'],
        ),
        allow('Etcd', [operator('kube-system', 'kms-provider')], ['kms:Encrypt', 'kms:Decrypt', 'kms:DescribeKey']),
        allow('ControllerManager', [operator('kube-system', 'kube-controller-manager')], ['kms:DescribeKey']),
        allow('Volumes', [volumes], USE_KEY),
        allow('VolumeGrants', [volumes], ['kms:CreateGrant', 'kms:ListGrants', 'kms:RevokeGrant'], {
          Bool: { 'kms:GrantIsForAWSResource': 'true' },
        }),
      ];
    },
  };
}
