import {
  EC2Client,
  type NatGateway,
  type NetworkInterface,
  paginateDescribeNatGateways,
  paginateDescribeNetworkInterfaces,
  paginateDescribeRouteTables,
  paginateDescribeSecurityGroups,
  paginateDescribeSnapshots,
  paginateDescribeSubnets,
  paginateDescribeVolumes,
  paginateDescribeVpcEndpoints,
  paginateDescribeVpcs,
  type RouteTable,
  type SecurityGroup,
  type Snapshot,
  type Subnet,
  type Volume,
  type Vpc,
  type VpcEndpoint,
} from '@aws-sdk/client-ec2';
import type { AwsSession } from './session.js';
import { allPages, filters } from './tags.js';

// Whole lists from EC2. They go by filter, which gives an empty list where asking by id would throw.

export type Wanted = Record<string, string | string[]>;

const via = (aws: AwsSession): { client: EC2Client } => ({ client: aws.client(EC2Client) });

export const listVpcs = (aws: AwsSession, wanted: Wanted): Promise<Vpc[]> =>
  allPages(paginateDescribeVpcs(via(aws), { Filters: filters(wanted) }), (page) => page.Vpcs);

export const listSubnets = (aws: AwsSession, wanted: Wanted): Promise<Subnet[]> =>
  allPages(paginateDescribeSubnets(via(aws), { Filters: filters(wanted) }), (page) => page.Subnets);

export const listRouteTables = (aws: AwsSession, wanted: Wanted): Promise<RouteTable[]> =>
  allPages(paginateDescribeRouteTables(via(aws), { Filters: filters(wanted) }), (page) => page.RouteTables);

export const listEndpoints = (aws: AwsSession, wanted: Wanted): Promise<VpcEndpoint[]> =>
  allPages(paginateDescribeVpcEndpoints(via(aws), { Filters: filters(wanted) }), (page) => page.VpcEndpoints);

export const listNatGateways = (aws: AwsSession, wanted: Wanted): Promise<NatGateway[]> =>
  allPages(paginateDescribeNatGateways(via(aws), { Filter: filters(wanted) }), (page) => page.NatGateways);

export const listSecurityGroups = (aws: AwsSession, wanted: Wanted): Promise<SecurityGroup[]> =>
  allPages(paginateDescribeSecurityGroups(via(aws), { Filters: filters(wanted) }), (page) => page.SecurityGroups);

export const listInterfaces = (aws: AwsSession, wanted: Wanted): Promise<NetworkInterface[]> =>
  allPages(paginateDescribeNetworkInterfaces(via(aws), { Filters: filters(wanted) }), (page) => page.NetworkInterfaces);

export const listVolumes = (aws: AwsSession, wanted: Wanted): Promise<Volume[]> =>
  allPages(paginateDescribeVolumes(via(aws), { Filters: filters(wanted) }), (page) => page.Volumes);

export const listSnapshots = (aws: AwsSession, wanted: Wanted): Promise<Snapshot[]> =>
  allPages(
    paginateDescribeSnapshots(via(aws), { OwnerIds: ['self'], Filters: filters(wanted) }),
    (page) => page.Snapshots,
  );
