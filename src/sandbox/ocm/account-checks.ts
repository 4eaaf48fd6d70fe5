import {
  DescribeInstanceTypeOfferingsCommand,
  DescribeRouteTablesCommand,
  DescribeSubnetsCommand,
  DescribeVpcAttributeCommand,
} from '@aws-sdk/client-ec2';
import { GetOpenIDConnectProviderCommand, GetRoleCommand, ListAttachedRolePoliciesCommand } from '@aws-sdk/client-iam';
import { DescribeKeyCommand, GetKeyPolicyCommand, ListResourceTagsCommand } from '@aws-sdk/client-kms';
import type { AwsClients } from '../aws/clients.js';
import { ACCOUNT_POLICIES, JUMP_ACCOUNTS, operators } from './catalog.js';
import { within } from './cluster-rules.js';
import type { OidcConfig, Placement } from './model.js';
import type { ClusterRequest } from './requests.js';
import { ApiError, type Organization, refuseUnless } from './wire.js';

// As the real service does, the simulator looks in the account to see that what a cluster names exists and fits.

interface Statement {
  Effect: string;
  Action: string | string[];
  Principal?: Record<string, string | string[]>;
  Condition?: Record<string, Record<string, string | string[]>>;
}

const list = (value: string | string[] | undefined): string[] => [value ?? []].flat();
const allowing = (policy: string | undefined): Statement[] =>
  [(JSON.parse(policy ?? '{}') as { Statement: Statement | Statement[] }).Statement]
    .flat()
    .filter(({ Effect }) => Effect === 'Allow');
const missing = (reason: string) => (): never => {
  throw new ApiError(400, reason);
};

async function checkRole(
  { iam }: AwsClients,
  arn: string,
  trusted: (statement: Statement) => boolean,
  policy?: string,
): Promise<void> {
  const RoleName = arn.split('/').at(-1);
  const cannotAssume = `Failed to assume role with ARN '${arn}'`;
  const { Role } = await iam
    .send(new GetRoleCommand({ RoleName }))
    .catch(missing(`${cannotAssume}: it does not exist`));
  refuseUnless(Role?.Arn === arn, `${cannotAssume}: its path differs`);
  refuseUnless(
    allowing(decodeURIComponent(Role.AssumeRolePolicyDocument ?? '')).some(trusted),
    `Role '${arn}' has the wrong trust policy`,
  );
  refuseUnless(
    Role.Tags?.some(({ Key, Value }) => Key === 'red-hat-managed' && Value === 'true'),
    `Role '${arn}' lacks the tag red-hat-managed`,
  );
  const { AttachedPolicies = [] } = await iam.send(new ListAttachedRolePoliciesCommand({ RoleName }));
  refuseUnless(
    AttachedPolicies.some(({ PolicyName }) => !policy || PolicyName === policy),
    `Role '${arn}' lacks the policy ${policy ?? 'that it needs'}`,
  );
}

export async function checkIdentity(
  aws: AwsClients,
  { aws: { sts, account_id } }: ClusterRequest,
  organization: Organization,
  oidc: OidcConfig,
): Promise<void> {
  const partition = sts.role_arn.split(':')[1] ?? '';
  const jump = `arn:${partition}:iam::${JUMP_ACCOUNTS[partition]}:role/`;
  const byInstaller = ({ Principal }: Statement): boolean =>
    list(Principal?.AWS).includes(`${jump}RH-Managed-OpenShift-Installer`);
  const ocmRole = organization.labels
    .get('sts_ocm_role')
    ?.split(',')
    .find((arn) => arn.split(':')[4] === account_id);
  if (!ocmRole) throw new ApiError(403, `No OCM role is linked for AWS account '${account_id}'`);
  await checkRole(
    aws,
    ocmRole,
    (statement) =>
      byInstaller(statement) && list(statement.Condition?.StringEquals?.['sts:ExternalId']).includes(organization.id),
  );
  await checkRole(aws, sts.role_arn, byInstaller, ACCOUNT_POLICIES.installer);
  await checkRole(
    aws,
    sts.support_role_arn,
    ({ Principal }) => list(Principal?.AWS).some((arn) => arn.startsWith(`${jump}RH-Technical-Support-`)),
    ACCOUNT_POLICIES.support,
  );
  await checkRole(
    aws,
    sts.instance_iam_roles.worker_role_arn,
    ({ Principal }) => list(Principal?.Service).includes('ec2.amazonaws.com'),
    ACCOUNT_POLICIES.instance_worker,
  );

  const providerArn = `arn:${partition}:iam::${account_id}:oidc-provider/${oidc.issuer}`;
  const provider = await aws.iam
    .send(new GetOpenIDConnectProviderCommand({ OpenIDConnectProviderArn: providerArn }))
    .catch(missing(`There is no OIDC provider for '${oidc.issuer}'`));
  refuseUnless(
    provider.ClientIDList?.includes('openshift') && provider.ThumbprintList?.includes(oidc.thumbprint),
    'The OIDC provider has the wrong audiences or thumbprint',
  );
  for (const { namespace, name, serviceAccounts, policy } of operators) {
    const arn =
      sts.operator_iam_roles.find((role) => role.namespace === namespace && role.name === name)?.role_arn ?? '';
    const trusted = ({ Principal, Action, Condition }: Statement): boolean =>
      list(Principal?.Federated).includes(providerArn) &&
      list(Action).includes('sts:AssumeRoleWithWebIdentity') &&
      serviceAccounts.every((account) =>
        list(Condition?.StringEquals?.[`${oidc.issuer}:sub`]).includes(`system:serviceaccount:${namespace}:${account}`),
      );
    await checkRole(aws, arn, trusted, policy);
  }
}

export async function checkKeys({ kms }: AwsClients, { aws }: ClusterRequest): Promise<void> {
  const roleOf = (name: string): string =>
    aws.sts.operator_iam_roles.find((role) => role.name === name)?.role_arn ?? '';
  const uses: [key: string | undefined, role: string, action: string][] = [
    [aws.kms_key_arn, aws.sts.role_arn, 'kms:DescribeKey'],
    [aws.kms_key_arn, roleOf('capa-controller-manager'), 'kms:CreateGrant'],
    [aws.etcd_encryption?.kms_key_arn, roleOf('kms-provider'), 'kms:Encrypt'],
  ];
  for (const [KeyId, role, action] of uses) {
    if (!KeyId) continue;
    const { KeyMetadata } = await kms
      .send(new DescribeKeyCommand({ KeyId }))
      .catch(missing(`KMS key '${KeyId}' does not exist`));
    refuseUnless(KeyMetadata?.KeyState === 'Enabled', `KMS key '${KeyId}' is not enabled`);
    // A role may use a key that names it, or a tagged one that leaves the decision to ROSA's managed policies.
    const tagged = (await kms.send(new ListResourceTagsCommand({ KeyId }))).Tags?.some(
      ({ TagKey, TagValue }) => TagKey === 'red-hat' && TagValue === 'true',
    );
    const statements = allowing((await kms.send(new GetKeyPolicyCommand({ KeyId, PolicyName: 'default' }))).Policy);
    const lets = ({ Principal, Action, Condition }: Statement): boolean => {
      const named = [...list(Principal?.AWS), ...list(Condition?.ArnEquals?.['aws:PrincipalArn'])];
      return (
        list(Action).some((allowed) => allowed === action || allowed === 'kms:*') &&
        (named.includes(role) || (!!tagged && named.some((arn) => arn.endsWith(':root'))))
      );
    };
    refuseUnless(statements.some(lets), `KMS key '${KeyId}' does not let '${role}' call ${action}`);
  }
}

export async function checkOffered({ ec2 }: AwsClients, type: string, zones: string[]): Promise<void> {
  const { InstanceTypeOfferings = [] } = await ec2.send(
    new DescribeInstanceTypeOfferingsCommand({
      LocationType: 'availability-zone',
      Filters: [{ Name: 'instance-type', Values: [type] }],
    }),
  );
  for (const zone of zones)
    refuseUnless(
      InstanceTypeOfferings.some(({ Location }) => Location === zone),
      `Instance type '${type}' is not supported in '${zone}'`,
    );
}

export async function checkSubnets(aws: AwsClients, request: ClusterRequest): Promise<Placement> {
  const { ec2 } = aws;
  const zones = request.nodes.availability_zones;
  const { Subnets = [] } = await ec2
    .send(new DescribeSubnetsCommand({ SubnetIds: request.aws.subnet_ids }))
    .catch(missing('Failed to find the subnets'));
  const vpcId = Subnets[0]?.VpcId ?? '';
  const { EnableDnsHostnames } = await ec2.send(
    new DescribeVpcAttributeCommand({ VpcId: vpcId, Attribute: 'enableDnsHostnames' }),
  );
  refuseUnless(EnableDnsHostnames?.Value, `VPC '${vpcId}' must have DNS hostnames enabled`);
  const { RouteTables = [] } = await ec2.send(
    new DescribeRouteTablesCommand({ Filters: [{ Name: 'vpc-id', Values: [vpcId] }] }),
  );

  const privateSubnets = new Map<string, string>();
  let publicSubnets = 0;
  for (const { SubnetId = '', VpcId, CidrBlock = '', AvailabilityZone = '', Tags = [] } of Subnets) {
    refuseUnless(VpcId === vpcId, 'All subnets must belong to one VPC');
    refuseUnless(within(CidrBlock, request.network.machine_cidr), `Subnet '${SubnetId}' is outside the machine CIDR`);
    refuseUnless(zones.includes(AvailabilityZone), `Subnet '${SubnetId}' is not in a listed availability zone`);
    const table =
      RouteTables.find(({ Associations }) => Associations?.some((item) => item.SubnetId === SubnetId)) ??
      RouteTables.find(({ Associations }) => Associations?.some((item) => item.Main));
    const exit = table?.Routes?.find((route) => route.DestinationCidrBlock === '0.0.0.0/0');
    const isPublic = !!exit?.GatewayId?.startsWith('igw-');
    refuseUnless(
      Tags.some(({ Key }) => Key === `kubernetes.io/role/${isPublic ? 'elb' : 'internal-elb'}`),
      `Subnet '${SubnetId}' lacks its load balancer tag`,
    );
    refuseUnless(
      exit ?? request.proxy ?? request.properties.zero_egress,
      `Subnet '${SubnetId}' has no route to the internet`,
    );
    if (isPublic) publicSubnets++;
    else privateSubnets.set(SubnetId, AvailabilityZone);
  }
  for (const zone of zones)
    refuseUnless([...privateSubnets.values()].includes(zone), `Availability zone '${zone}' has no private subnet`);
  const exposed = request.api?.listening !== 'internal' || request.ingresses?.items[0]?.listening === 'external';
  refuseUnless(
    exposed === publicSubnets > 0,
    exposed ? 'A public API or ingress needs a public subnet' : 'A private cluster takes no public subnet',
  );
  await checkOffered(aws, request.nodes.compute_machine_type?.id ?? 'm5.xlarge', zones);
  return { vpcId, privateSubnets };
}
