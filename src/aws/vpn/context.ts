import * as z from 'zod';
import type { Section } from '../../engine/record.js';
import type { Stack } from '../../terraform/stack.js';
import type { AwsSpec } from '../fields.js';
import { OwnSecret } from '../secrets.js';
import type { AwsSession } from '../session.js';
import type { Issued } from './pki.js';

export const vpnSchema = z.object({
  /** Set from the first step until all of the VPN is gone. */
  inUse: z.boolean().default(false),
  certificate: z.object({ arn: z.string(), expires: z.string() }).optional(),
  /** The serial of every certificate that a person has had, the newest last. */
  users: z.record(z.string(), z.object({ serials: z.array(z.string()), expires: z.string().optional() })).default({}),
  revoked: z.array(z.string()).default([]),
});

export interface Vpn {
  spec: AwsSpec;
  aws: AwsSession;
  stack: Stack;
  memory: Section<z.output<typeof vpnSchema>>;
  tags: () => Record<string, string>;
}

/** It takes a while to load, and only a cluster with a VPN needs it. */
export const pki = (): Promise<typeof import('./pki.js')> => import('./pki.js');

export const authoritySecret = ({ aws, spec, tags }: Vpn): OwnSecret =>
  new OwnSecret(aws, `slipway/${spec.name}/vpn-ca`, tags());

/** A secret for each person, so that IAM can give people their own and no other. */
export const userSecret = ({ aws, spec, tags }: Vpn, user: string): OwnSecret =>
  new OwnSecret(aws, `slipway/${spec.name}/vpn/${user}`, tags());

export async function readIssued(secret: OwnSecret): Promise<Issued> {
  return JSON.parse((await secret.read()).value.reveal()) as Issued;
}

const RENEW_MS = 30 * 24 * 60 * 60 * 1000;

export const isDue = (expires: string): boolean => Date.parse(expires) - Date.now() < RENEW_MS;
