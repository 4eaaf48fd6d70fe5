/** Builds a VPC as another team would: a private subnet behind a NAT gateway, a public one, and an S3 endpoint. */
export async function foreignVpc(box, { dnsHostnames = true } = {}) {
  const [{ Vpc }, { InternetGateway }] = await box.awsAll(
    ['ec2', 'create_vpc', { CidrBlock: '10.40.0.0/16' }],
    ['ec2', 'create_internet_gateway'],
  );
  const { VpcId } = Vpc;
  const subnet = (CidrBlock, role) => [
    'ec2',
    'create_subnet',
    {
      VpcId,
      CidrBlock,
      AvailabilityZone: 'us-east-1c',
      TagSpecifications: [{ ResourceType: 'subnet', Tags: [{ Key: `kubernetes.io/role/${role}`, Value: '1' }] }],
    },
  ];
  const made = await box.awsAll(
    subnet('10.40.0.0/20', 'internal-elb'),
    subnet('10.40.16.0/20', 'elb'),
    ['ec2', 'create_route_table', { VpcId }],
    ['ec2', 'create_route_table', { VpcId }],
  );
  const [inner, outer, innerTable, outerTable] = made.map(
    (reply) => reply.Subnet?.SubnetId ?? reply.RouteTable.RouteTableId,
  );
  const { NatGateway } = await box.aws('ec2', 'create_nat_gateway', { SubnetId: outer });
  await box.awsAll(
    ['ec2', 'modify_vpc_attribute', { VpcId, EnableDnsHostnames: { Value: dnsHostnames } }],
    ['ec2', 'attach_internet_gateway', { VpcId, InternetGatewayId: InternetGateway.InternetGatewayId }],
    ['ec2', 'associate_route_table', { SubnetId: inner, RouteTableId: innerTable }],
    ['ec2', 'associate_route_table', { SubnetId: outer, RouteTableId: outerTable }],
    [
      'ec2',
      'create_route',
      { RouteTableId: innerTable, DestinationCidrBlock: '0.0.0.0/0', NatGatewayId: NatGateway.NatGatewayId },
    ],
    [
      'ec2',
      'create_route',
      { RouteTableId: outerTable, DestinationCidrBlock: '0.0.0.0/0', GatewayId: InternetGateway.InternetGatewayId },
    ],
    [
      'ec2',
      'create_vpc_endpoint',
      { VpcId, ServiceName: 'com.amazonaws.us-east-1.s3', VpcEndpointType: 'Gateway', RouteTableIds: [innerTable] },
    ],
  );
  return { vpc: VpcId, inner, outer, nat: NatGateway.NatGatewayId };
}
