import * as z from 'zod';
import * as aws from '../../aws/fields.js';
import { isGovCloud } from '../../aws/partition.js';
import { cidr } from '../../spec/cidr.js';
import { commonFields, dnsLabel, poolFields, version } from '../../spec/common.js';
import { choice, field, flag, matching, section, whole } from '../../spec/fields.js';

export const DEFAULT_POOL = 'workers';
export const DEFAULT_POD_CIDR = '10.128.0.0/14';
export const DEFAULT_SERVICE_CIDR = '172.30.0.0/16';

const pool = z.strictObject({
  instanceType: field(
    aws.instanceType.default('m5.xlarge'),
    'The EC2 instance type. On a change, new nodes are added before the old are removed.',
  ),
  ...poolFields,
  version: field(
    version.optional(),
    "The nodes' version, at most two minors behind the control plane. The default is the control plane's when the pool is made.",
  ),
  zone: field(aws.zone.optional(), 'Keeps the pool in one zone. By default it spans all of them.'),
  diskGiB: field(whole(75, 16384).default(300), "The size of each node's root disk."),
});

const { apiVersion, extends: bases, name, version: clusterVersion, protect, state } = commonFields;

export const rosaSchema = z
  .strictObject({
    apiVersion,
    extends: bases,
    name,
    platform: field(choice('rosa-hcp'), 'Red Hat OpenShift Service on AWS, with a hosted control plane.', 'frozen'),
    version: clusterVersion,
    channel: field(
      choice('stable', 'eus', 'fast').default('stable'),
      'The channel that versions come from.',
      'in-place',
    ),
    region: field(aws.region, 'The AWS region. A `us-gov-` region selects GovCloud.', 'frozen'),
    topology: field(
      choice('private', 'public').default('private'),
      'Whether the API and the default ingress can be reached from the internet.',
      'frozen',
    ),
    fips: field(flag().optional(), 'FIPS mode. Off by default, and always on in GovCloud.', 'frozen'),
    protect,
    tags: field(aws.tags, "Tags for every AWS resource, at most 25. OCM fixes a cluster's tags at creation.", 'frozen'),
    network: field(
      section({
        ...aws.networkFields,
        podCidr: field(cidr(8, 21).default(DEFAULT_POD_CIDR), 'The range for pods, /21 or larger.', 'frozen'),
        serviceCidr: field(
          cidr(8, 24).default(DEFAULT_SERVICE_CIDR),
          'The range for services, /24 or larger.',
          'frozen',
        ),
        hostPrefix: field(whole(23, 26).default(23), "The size of each node's share of the pod range.", 'frozen'),
      }),
      'Address ranges, zones and egress.',
    ),
    encryption: aws.encryption,
    pools: field(
      z.record(dnsLabel(15), pool).default({}),
      'Worker pools by name, which has at most 15 characters. `workers` always exists.',
      'disruptive',
    ),
    access: field(
      section({
        jumpHost: field(
          flag().optional(),
          'A Session Manager jump host, through which `up` and `connect` reach a private API. On by default for a private cluster.',
        ),
      }),
      'Ways into a private cluster.',
      'in-place',
    ),
    aws: field(
      section({
        account: field(
          aws.accountId.optional(),
          'The account that the cluster belongs in. Credentials for any other are refused.',
          'in-place',
        ),
        billingAccount: field(
          aws.accountId.optional(),
          'The account that pays for ROSA. The default is the deploying account, and none in GovCloud.',
          'in-place',
        ),
        accountRolePrefix: field(
          matching(/^[\w+=,.@-]{1,32}$/, 'at most 32 letters, digits and "_+=,.@-"').default('ManagedOpenShift'),
          "The prefix of the roles that all clusters of the account share. The default is the rosa CLI's, so its roles are found.",
          'frozen',
        ),
        domainPrefix: field(
          dnsLabel(15).optional(),
          "The first label of the cluster's domain. The default is the name, shortened to 15 characters with a hash.",
          'frozen',
        ),
      }),
      'What only AWS has.',
    ),
    state,
  })
  // Defaults that follow from other fields.
  .transform((spec) => ({
    ...spec,
    fips: spec.fips ?? isGovCloud(spec.region),
    network: spec.network.existing
      ? spec.network
      : { ...spec.network, cidr: spec.network.cidr ?? aws.DEFAULT_CIDR, zones: spec.network.zones ?? aws.MAX_ZONES },
    pools: { [DEFAULT_POOL]: pool.parse({}), ...spec.pools } as Record<string, Pool>,
    access: { jumpHost: spec.access.jumpHost ?? spec.topology === 'private' },
  }));

export type RosaSpec = z.output<typeof rosaSchema>;
export type Pool = z.output<typeof pool>;
