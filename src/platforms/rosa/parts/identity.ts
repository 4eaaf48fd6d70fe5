import { source } from '../../../aws/parts/sources.js';
import { code, template } from '../../../terraform/expression.js';
import { Part, type Variables } from '../../../terraform/part.js';

export const OIDC_ISSUER = source(
  undefined,
  'oidc_issuer',
  'string',
  'The issuer of the OIDC configuration in OCM, without "https://".',
);
export const OIDC_THUMBPRINT = source(
  undefined,
  'oidc_thumbprint',
  'string',
  "The thumbprint of the issuer's certificate chain, from OCM.",
);
export const OPERATORS = source(
  undefined,
  'operators',
  'map(object({ namespace = string, name = string, role_name = string, policy_arn = string, trust_policy = string }))',
  'The operators that OCM lists for this version, by "namespace/name".',
);

/** One entry of the `operators` variable. */
export interface OperatorVariable {
  namespace: string;
  name: string;
  role_name: string;
  policy_arn: string;
  trust_policy: string;
}

/** ROSA's managed policies and its checks look for these. */
export const HCP_ROLE_TAGS = { 'red-hat-managed': 'true', rosa_managed_policies: 'true', rosa_hcp_policies: 'true' };

/** The cluster's OIDC provider, and a role for each operator. */
export function identityPart(): Part {
  const part = new Part('identity');
  const provider = part.resource(
    'aws_iam_openid_connect_provider',
    'this',
    {
      url: template`https://${part.input(OIDC_ISSUER)}`,
      client_id_list: ['openshift', 'sts.amazonaws.com'],
      thumbprint_list: [part.input(OIDC_THUMBPRINT)],
    },
    { tags: { 'red-hat-managed': 'true' }, name: (variables) => variables[OIDC_ISSUER.name] as string, vital: true },
  );
  const each = (field: keyof OperatorVariable): ReturnType<typeof code> => code(`each.value.${field}`);
  const valueOf =
    (field: keyof OperatorVariable) =>
    (variables: Variables, key: string): string =>
      (variables[OPERATORS.name] as Record<string, OperatorVariable>)[key]?.[field] ?? '';
  const role = part.resource(
    'aws_iam_role',
    'operator',
    { name: each('role_name'), assume_role_policy: each('trust_policy') },
    {
      forEach: OPERATORS,
      tags: { ...HCP_ROLE_TAGS, operator_namespace: each('namespace'), operator_name: each('name') },
      name: valueOf('role_name'),
      dependsOn: [provider],
      vital: true,
    },
  );
  part.resource(
    'aws_iam_role_policy_attachment',
    'operator',
    { role: role.id, policy_arn: each('policy_arn') },
    { forEach: OPERATORS, tags: false, name: valueOf('policy_arn'), parents: [role] },
  );
  return part;
}
