import { runSimulation } from '@cloud-copilot/iam-simulate';

/** A role with its tags and policies, as the account has them. AWS's own policies are Moto's copies of the real ones. */
export async function readRole(box, RoleName) {
  const [{ Role }, { AttachedPolicies }, { PolicyNames }] = await box.awsAll(
    ...['get_role', 'list_attached_role_policies', 'list_role_policies'].map((operation) => [
      'iam',
      operation,
      { RoleName },
    ]),
  );
  const managed = await box.awsAll(...AttachedPolicies.map(({ PolicyArn }) => ['iam', 'get_policy', { PolicyArn }]));
  const documents = await box.awsAll(
    ...managed.map(({ Policy }) => [
      'iam',
      'get_policy_version',
      { PolicyArn: Policy.Arn, VersionId: Policy.DefaultVersionId },
    ]),
    ...PolicyNames.map((PolicyName) => ['iam', 'get_role_policy', { RoleName, PolicyName }]),
  );
  return {
    ...Role,
    policies: documents.map((reply, i) => ({
      name: `policy${i}`,
      policy: reply.PolicyVersion?.Document ?? reply.PolicyDocument,
    })),
  };
}

/** Whether IAM would let the role do this, by an independent simulator. */
export async function mayDo(role, action, { arn, policy, tags = {} }: any, context = {}) {
  const account = role.Arn.split(':')[4];
  const prefixed = (prefix, pairs) => Object.fromEntries(pairs.map(([key, value]) => [`${prefix}/${key}`, value]));
  const contextVariables = {
    'aws:PrincipalArn': role.Arn,
    'aws:PrincipalAccount': account,
    'kms:CallerAccount': account,
    'aws:SecureTransport': 'true',
    ...prefixed(
      'aws:PrincipalTag',
      role.Tags.map(({ Key, Value }) => [Key, Value]),
    ),
    ...prefixed('aws:ResourceTag', Object.entries(tags)),
    ...context,
  };
  const result: any = await runSimulation(
    {
      request: { principal: role.Arn, action, resource: { resource: arn, accountId: account }, contextVariables },
      identityPolicies: role.policies,
      resourcePolicy: policy && JSON.parse(policy),
      serviceControlPolicies: [],
      resourceControlPolicies: [],
    },
    {},
  );
  if (result.errors) throw new Error(JSON.stringify(result.errors));
  return (result.overallResult ?? result.analysis.result) === 'Allowed';
}
