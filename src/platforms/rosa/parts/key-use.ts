import { partitionOf } from '../../../aws/partition.js';
import { type ClusterKeyUse, USE_KEY } from '../../../aws/parts/keys.js';
import { ACCOUNT_ID } from '../../../aws/parts/sources.js';
import { type Body, type Expression, template, type Value } from '../../../terraform/expression.js';
import { type AccountRole, autoNodeRoleName, operatorRoleName } from '../names.js';
import { isHosted, type RosaSpec } from '../spec.js';
import { ACCOUNT_ROLE_ARNS } from './sources.js';

/** Who in the cluster may use the cluster key, and for what. */
export function clusterKeyUse(spec: RosaSpec): ClusterKeyUse {
  return {
    // ROSA's policies allow only keys with this tag.
    tags: { 'red-hat': 'true' },
    statements: (part) => {
      const own = (name: string): Expression =>
        template`arn:${partitionOf(spec.region)}:iam::${part.input(ACCOUNT_ID)}:role${spec.aws.iam.path}${name}`;
      const operator = (namespace: string, name: string): Expression => own(operatorRoleName(spec, namespace, name));
      const account = (role: AccountRole): Expression => part.input(ACCOUNT_ROLE_ARNS, `.${role}`);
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
      const makeVolumes = (roles: Expression[]): Value[] => [
        allow('Volumes', roles, USE_KEY),
        allow('VolumeGrants', roles, ['kms:CreateGrant', 'kms:ListGrants', 'kms:RevokeGrant'], {
          Bool: { 'kms:GrantIsForAWSResource': 'true' },
        }),
      ];
      const driver = operator('openshift-cluster-csi-drivers', 'ebs-cloud-credentials');
      if (!isHosted(spec))
        return makeVolumes([
          account('installer'),
          account('controlPlane'),
          operator('openshift-machine-api', 'aws-cloud-credentials'),
          driver,
        ]);
      return [
        allow(
          'NodeDisks',
          [account('installer'), operator('kube-system', 'capa-controller-manager')],
          ['kms:CreateGrant', 'kms:DescribeKey', 'kms:GenerateDataKeyWithoutPlaintext'],
        ),
        allow('Etcd', [operator('kube-system', 'kms-provider')], ['kms:Encrypt', 'kms:Decrypt', 'kms:DescribeKey']),
        allow('ControllerManager', [operator('kube-system', 'kube-controller-manager')], ['kms:DescribeKey']),
        ...makeVolumes(spec.autoNode ? [driver, own(autoNodeRoleName(spec))] : [driver]),
      ];
    },
  };
}
