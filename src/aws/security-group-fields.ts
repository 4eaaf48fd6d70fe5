import * as z from 'zod';
import { cidr } from '../spec/cidr.js';
import { choice, field, fromText, matching, section, unquoted } from '../spec/fields.js';
import { resourceId } from './ids.js';

const ports = unquoted(
  fromText(
    (text) => text.replace(/\s/g, ''),
    matching(/^\d{1,5}(-\d{1,5})?$/, 'a port, or a range such as 8000-8100').refine(
      (text) => {
        const [from = 0, to = from] = text.split('-').map(Number);
        return !(from > to || to > 65535);
      },
      { error: 'ports up to 65535, the lower one first' },
    ),
  ),
);

const rule = z.strictObject({
  direction: field(choice('in', 'out').default('in'), 'Whether it admits traffic, or lets it out.'),
  protocol: field(choice('tcp', 'udp', 'icmp', 'all').default('tcp'), 'The protocol.'),
  ports: field(ports.optional(), 'For `tcp` and `udp`: a port, or a range such as `8000-8100`.'),
  peer: field(
    z.union([choice('vpc', 'self'), resourceId('sg'), cidr(0, 32)], {
      error: 'an IPv4 range, the id of a security group, "vpc" or "self"',
    }),
    "A range, a group's id, `vpc` for the cluster's range, or `self`.",
  ),
  description: field(
    matching(/^[\w .:/()#,@[\]+=&;!*-]{0,255}$/, 'at most 255 plain ASCII characters').optional(),
    'Shown in AWS.',
  ),
});

export type GroupRule = z.output<typeof rule>;

const group = (description: string): z.ZodType<{ ids: string[]; rules: GroupRule[] }, unknown> =>
  field(
    section({
      ids: field(z.array(resourceId('sg')).default([]), 'Groups of your own to attach.', 'frozen'),
      rules: field(z.array(rule).default([]), 'Rules for the group that Slipway attaches.', 'in-place'),
    }),
    description,
  );

export const securityGroups = field(
  section({
    compute: group('For worker nodes.'),
    infra: group('Classic only: for infrastructure nodes. It takes the same fields.'),
    controlPlane: group('Classic only: for control plane nodes. It takes the same fields.'),
  }),
  "Security groups beside the cluster's own.",
);

export type NodeRole = keyof z.output<typeof securityGroups>;
