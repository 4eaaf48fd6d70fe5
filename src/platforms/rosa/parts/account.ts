import { Part } from '../../../terraform/part.js';

/** Marks a shared resource as made by Slipway. Any other is used as it is. */
export const SHARED_TAG = 'slipway:shared';

export const ELB_SERVICE_ROLE = 'AWSServiceRoleForElasticLoadBalancing';
export const ELB_SERVICE_ROLE_ADDRESS = 'module.account.aws_iam_service_linked_role.load_balancing';

export interface SharedRole {
  /** Its name in Terraform. */
  key: string;
  name: string;
  trust: string;
  tags: Record<string, string>;
  policyArn: string;
  /** Set where the policy is the account's own, and not one of AWS's. */
  ownPolicy?: { name: string; document: string };
}

export function sharedAddresses({ key }: SharedRole): { role: string; policy: string; attachment: string } {
  return {
    role: `module.account.aws_iam_role.${key}`,
    policy: `module.account.aws_iam_policy.${key}`,
    attachment: `module.account.aws_iam_role_policy_attachment.${key}`,
  };
}

/** The roles that all ROSA clusters of an account share. */
export function accountPart(roles: SharedRole[], userTags: Record<string, string>): Part {
  const part = new Part('account');
  // The first cluster's tags are set for accounts that demand some; later clusters and administrators may differ.
  const ignoreChanges = ['tags', 'tags_all', 'description'];
  for (const { key, name, trust, tags, policyArn, ownPolicy } of roles) {
    const allTags = { ...userTags, ...tags, [SHARED_TAG]: 'true' };
    const role = part.resource(
      'aws_iam_role',
      key,
      { name, assume_role_policy: trust },
      { tags: allTags, ignoreChanges: [...ignoreChanges, 'max_session_duration', 'permissions_boundary'] },
    );
    const policy =
      ownPolicy &&
      part.resource(
        'aws_iam_policy',
        key,
        { name: ownPolicy.name, policy: ownPolicy.document },
        { tags: allTags, ignoreChanges: [...ignoreChanges, 'policy'] },
      );
    part.resource(
      'aws_iam_role_policy_attachment',
      key,
      { role: role.id, policy_arn: policy?.arn ?? policyArn },
      { tags: false },
    );
  }
  part.resource(
    'aws_iam_service_linked_role',
    'load_balancing',
    { aws_service_name: 'elasticloadbalancing.amazonaws.com' },
    { tags: false },
  );
  return part;
}
