import type { AwsSpec } from '../../../aws/fields.js';
import { roleSettings } from '../../../aws/parts/iam.js';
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
export function accountPart(roles: SharedRole[], spec: AwsSpec): Part {
  const part = new Part('account');
  // The first cluster's tags are set for accounts that demand some; later clusters and administrators may differ.
  const ignoreChanges = ['tags', 'tags_all', 'description', 'path'];
  for (const { key, name, trust, tags, policyArn, ownPolicy } of roles) {
    const allTags = { ...spec.tags, ...tags, [SHARED_TAG]: 'true' };
    const role = part.resource(
      'aws_iam_role',
      key,
      { ...roleSettings(spec), name, assume_role_policy: trust },
      {
        tags: allTags,
        ignoreChanges: [...ignoreChanges, 'max_session_duration', 'permissions_boundary', 'force_detach_policies'],
      },
    );
    const policy =
      ownPolicy &&
      part.resource(
        'aws_iam_policy',
        key,
        { name: ownPolicy.name, path: spec.aws.iam.path, policy: ownPolicy.document },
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
