import { type Body, type Expression, template } from '../../terraform/expression.js';
import { Part, type Resource } from '../../terraform/part.js';
import { type AwsSpec, DEFAULT_CIDR, zoneCount } from '../fields.js';
import { iamPrefix } from '../names.js';
import { subnetsOf } from '../subnet-layout.js';
import { hasFlowLogs } from './data.js';
import { inlinePolicy, serviceRole } from './iam.js';
import { ACCOUNT_ID, FLOW_LOG_GROUP, PRIVATE_SUBNETS, PUBLIC_SUBNETS, VPC_ID, ZONES } from './sources.js';

const ANYWHERE = '0.0.0.0/0';

export function networkPart(spec: AwsSpec): Part {
  const part = new Part('network');
  const { existing } = spec.network;
  const { vpc, privateSubnets, publicSubnets = [] } = existing ?? ownNetwork(part, spec);
  if (hasFlowLogs(spec)) flowLogs(part, spec, vpc);
  part.output(VPC_ID, vpc);
  part.output(PRIVATE_SUBNETS, privateSubnets);
  part.output(PUBLIC_SUBNETS, publicSubnets);
  return part;
}

function ownNetwork(
  part: Part,
  spec: AwsSpec,
): { vpc: Expression; privateSubnets: Expression[]; publicSubnets: Expression[] } {
  const cidr = spec.network.cidr ?? DEFAULT_CIDR;
  const indexes = Array.from({ length: zoneCount(spec.network) }, (_, i) => i);
  const named = (name: string): Record<string, string> => ({ Name: `${spec.name}-${name.replaceAll('_', '-')}` });

  const vpc = part.resource(
    'aws_vpc',
    'this',
    { cidr_block: cidr, enable_dns_support: true, enable_dns_hostnames: true },
    { tags: { Name: spec.name }, vital: true },
  );
  // Taking over the default group empties it, so that nothing is open by accident.
  part.resource(
    'aws_default_security_group',
    'this',
    { vpc_id: vpc.id, ingress: [], egress: [] },
    { tags: named('default') },
  );

  const subnet = (kind: 'private' | 'public', i: number): Resource =>
    part.resource(
      'aws_subnet',
      `${kind}_${i}`,
      {
        vpc_id: vpc.id,
        cidr_block: subnetsOf(cidr, i)[kind],
        availability_zone: part.input(ZONES, `[${i}]`),
        map_public_ip_on_launch: false,
      },
      // Load balancers find their subnets by the role tag.
      {
        tags: { ...named(`${kind}_${i}`), [`kubernetes.io/role/${kind === 'private' ? 'internal-elb' : 'elb'}`]: '1' },
        vital: kind === 'private' || spec.topology === 'public',
      },
    );
  const table = (name: string): Resource =>
    part.resource('aws_route_table', name, { vpc_id: vpc.id }, { tags: named(name) });
  const associate = (member: Resource, routes: Resource): Resource =>
    part.resource(
      'aws_route_table_association',
      member.name,
      { subnet_id: member.id, route_table_id: routes.id },
      { tags: false, parents: [member, routes] },
    );
  const defaultRoute = (routes: Resource, target: Body): Resource =>
    part.resource(
      'aws_route',
      routes.name,
      { route_table_id: routes.id, destination_cidr_block: ANYWHERE, ...target },
      { tags: false, name: ANYWHERE, parents: [routes] },
    );

  const gateway = part.resource('aws_internet_gateway', 'this', { vpc_id: vpc.id }, { tags: { Name: spec.name } });
  const publicTable = table('public');
  defaultRoute(publicTable, { gateway_id: gateway.id });
  const publicSubnets = indexes.map((i) => subnet('public', i));
  for (const member of publicSubnets) associate(member, publicTable);

  const nats = publicSubnets.slice(0, spec.network.natGateways === 'shared' ? 1 : undefined).map((home, i) => {
    const options = { tags: named(`nat_${i}`), dependsOn: [gateway] };
    const address = part.resource('aws_eip', `nat_${i}`, { domain: 'vpc' }, options);
    return part.resource('aws_nat_gateway', `zone_${i}`, { allocation_id: address.id, subnet_id: home.id }, options);
  });

  const privateSubnets = indexes.map((i) => subnet('private', i));
  const privateTables = privateSubnets.map((member, i) => {
    const routes = table(member.name);
    associate(member, routes);
    defaultRoute(routes, { nat_gateway_id: (nats[i] ?? nats[0])?.id });
    return routes;
  });
  // It is free, and keeps image layers off the NAT gateways.
  const s3 = {
    vpc_id: vpc.id,
    service_name: `com.amazonaws.${spec.region}.s3`,
    vpc_endpoint_type: 'Gateway',
    route_table_ids: privateTables.map((routes) => routes.id),
  };
  part.resource('aws_vpc_endpoint', 's3', s3, { tags: named('s3') });

  return {
    vpc: vpc.id,
    privateSubnets: privateSubnets.map((member) => member.id),
    publicSubnets: publicSubnets.map((member) => member.id),
  };
}

function flowLogs(part: Part, spec: AwsSpec, vpc: Expression | string): void {
  const group = part.input(FLOW_LOG_GROUP);
  const role = serviceRole(part, 'flow_logs', `${iamPrefix(spec)}-flow-logs`, 'vpc-flow-logs.amazonaws.com', {
    StringEquals: { 'aws:SourceAccount': part.input(ACCOUNT_ID) },
  });
  // No CreateLogGroup, which could bring the group back, unencrypted, after it has been deleted.
  const rights = inlinePolicy(
    role,
    {
      Effect: 'Allow',
      Action: ['logs:CreateLogStream', 'logs:PutLogEvents', 'logs:DescribeLogStreams'],
      Resource: template`${group}:*`,
    },
    { Effect: 'Allow', Action: 'logs:DescribeLogGroups', Resource: '*' },
  );
  const settings = {
    vpc_id: vpc,
    traffic_type: 'ALL',
    max_aggregation_interval: 60,
    log_destination_type: 'cloud-watch-logs',
    log_destination: group,
    iam_role_arn: role.arn,
  };
  part.resource('aws_flow_log', 'this', settings, { dependsOn: [rights] });
}
