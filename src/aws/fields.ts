import * as z from 'zod';
import { cidr } from '../spec/cidr.js';
import {
  asWholeNumber,
  choice,
  field,
  flag,
  fromText,
  lowerCase,
  matching,
  section,
  unquoted,
  whole,
} from '../spec/fields.js';

// The fields that every platform on AWS has.

export const DEFAULT_CIDR = '10.0.0.0/16';
export const MAX_ZONES = 3;

export const region = lowerCase(
  /^(us-gov-(east|west)-1|(af|ap|ca|eu|il|me|mx|sa|us)-(north|south|central|(north|south)?(east|west))-[1-9])$/,
  'an AWS region such as us-east-1',
);
export const zone = lowerCase(/^[a-z]{2}(-[a-z]+)+-\d[a-z]$/, 'an availability zone such as us-east-1a');
export const accountId = unquoted(
  // The AWS console shows an id as 1234-5678-9012.
  fromText(
    (text) => text.replace(/^(\d{4})-(\d{4})-(\d{4})$/, '$1$2$3'),
    matching(/^\d{12}$/, 'an AWS account id of 12 digits'),
  ),
);
export const instanceType = lowerCase(/^[a-z][-a-z0-9]*\.[-a-z0-9]+$/, 'an EC2 instance type such as m5.xlarge');

export function resourceId(prefix: string): z.ZodType<string, unknown> {
  return lowerCase(new RegExp(`^${prefix}-([0-9a-f]{8}|[0-9a-f]{17})$`), `an id such as ${prefix}-0123456789abcdef0`);
}

const TAG_TEXT = String.raw`[\p{L}\p{Z}\p{N}_.:/=+\-@]`;
const tagText = (limit: number): z.ZodString =>
  matching(new RegExp(`^${TAG_TEXT}{1,${limit}}$`, 'u'), `1 to ${limit} letters, digits, spaces and "_.:/=+-@"`);
export const tags = z.record(tagText(128), unquoted(tagText(256))).default({});

const KEY_ARN =
  /arn:aws[\w-]*:kms:[a-z0-9-]+:\d{12}:key\/([0-9a-f]{8}-[0-9a-f]{4}-[1-5][0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}|mrk-[0-9a-f]{32})/;
const key = lowerCase(
  new RegExp(`^(create|provider|${KEY_ARN.source})$`),
  '"create", "provider" or the ARN of a KMS key (not of an alias)',
).default('create');

export const encryption = field(
  section({
    cluster: field(
      key,
      "The key for etcd, node disks and persistent volumes: `create`, `provider` for AWS's own, or a key's ARN.",
    ),
    infrastructure: field(
      key,
      "The key for logs, the jump host and the admin password: `create`, `provider`, or a key's ARN.",
    ),
  }),
  'Encryption keys. Those that Slipway creates rotate yearly, and outlive the cluster.',
  'frozen',
);

const zones = fromText(
  asWholeNumber,
  z.union([z.int(), z.array(zone)], { error: 'a count, or a list of zones such as us-east-1a' }).refine(
    (value) => {
      const count = typeof value === 'number' ? value : value.length;
      return count >= 1 && count <= MAX_ZONES;
    },
    { error: `1 to ${MAX_ZONES} zones` },
  ),
);

/** The periods that CloudWatch Logs accepts. */
const RETENTION_DAYS = [
  1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653,
];

export const networkFields = {
  cidr: field(
    cidr(16, 24).optional(),
    `The range of the VPC, /16 to /24. The default is \`${DEFAULT_CIDR}\`, or the range of an existing VPC.`,
    'frozen',
  ),
  zones: field(
    zones.optional(),
    `A count from 1 to ${MAX_ZONES}, or a list of names. The default is ${MAX_ZONES} zones that offer every pool's instance type, or the zones of existing subnets.`,
    'frozen',
  ),
  egress: field(choice('nat').optional(), 'How nodes reach the internet. The default is `nat`.', 'disruptive'),
  natGateways: field(
    choice('per-zone', 'shared').optional(),
    'The default is `per-zone`. `shared` costs less, but all zones then depend on one.',
    'disruptive',
  ),
  flowLogs: field(
    flag().optional(),
    'Sends VPC flow logs to CloudWatch. On by default, except in an existing VPC.',
    'in-place',
  ),
  logRetentionDays: field(
    whole(1, 3653)
      .refine((days) => RETENTION_DAYS.includes(days), { error: `one of ${RETENTION_DAYS.join(', ')}` })
      .default(365),
    'How long network logs are kept. It must be a period that CloudWatch offers.',
    'in-place',
  ),
  existing: field(
    z
      .strictObject({
        vpc: field(resourceId('vpc'), 'The id of the VPC.'),
        privateSubnets: field(
          z.array(resourceId('subnet')),
          `The subnets for the nodes: 1 to ${MAX_ZONES}, each in a zone of its own.`,
        ),
        publicSubnets: field(
          z.array(resourceId('subnet')).optional(),
          'For a public cluster only: one in each of the same zones.',
        ),
      })
      .optional(),
    'A network that is not ours. Slipway changes nothing in it that it did not make.',
    'frozen',
  ),
};

export type NetworkSpec = z.output<z.ZodObject<typeof networkFields>>;

/** What the shared AWS parts and rules read from a cluster file. */
export interface AwsSpec {
  name: string;
  region: string;
  topology: 'private' | 'public';
  tags: Record<string, string>;
  network: NetworkSpec;
  encryption: z.output<typeof encryption>;
}

export function zoneCount({ existing, zones = MAX_ZONES }: NetworkSpec): number {
  if (existing) return existing.privateSubnets.length;
  return typeof zones === 'number' ? zones : zones.length;
}

export function isKeyArn(setting: string): boolean {
  return setting.startsWith('arn:');
}
