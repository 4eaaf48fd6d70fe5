import {
  DescribeRouteTablesCommand,
  DescribeVpcEndpointsCommand,
  type EC2Client,
  type Route,
} from '@aws-sdk/client-ec2';

/** A subnet's default route, and the services that it reaches by VPC endpoint. */
export async function readSubnetRoutes(
  ec2: EC2Client,
  vpcId: string,
  subnetId: string,
): Promise<{ exit?: Route; endpoints: string[] }> {
  const Filters = [{ Name: 'vpc-id', Values: [vpcId] }];
  const [{ RouteTables = [] }, { VpcEndpoints = [] }] = [
    await ec2.send(new DescribeRouteTablesCommand({ Filters })),
    await ec2.send(new DescribeVpcEndpointsCommand({ Filters })),
  ];
  const table =
    RouteTables.find(({ Associations }) => Associations?.some((item) => item.SubnetId === subnetId)) ??
    RouteTables.find(({ Associations }) => Associations?.some((item) => item.Main));
  const usable = VpcEndpoints.filter(
    ({ State, VpcEndpointType, RouteTableIds, PrivateDnsEnabled }) =>
      State?.toLowerCase() !== 'deleted' &&
      (VpcEndpointType === 'Gateway' ? RouteTableIds?.includes(table?.RouteTableId ?? '') : PrivateDnsEnabled),
  );
  return {
    exit: table?.Routes?.find((route) => route.DestinationCidrBlock === '0.0.0.0/0'),
    endpoints: usable.map(({ ServiceName = '' }) => ServiceName.split('.').slice(3).join('.')),
  };
}
