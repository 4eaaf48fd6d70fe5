import type * as z from 'zod';
import { lowerCase, matching } from '../spec/fields.js';

export function resourceId(prefix: string): z.ZodType<string, unknown> {
  return lowerCase(new RegExp(`^${prefix}-([0-9a-f]{8}|[0-9a-f]{17})$`), `an id such as ${prefix}-0123456789abcdef0`);
}

export const roleArn = matching(/^arn:aws[\w-]*:iam::\d{12}:role\/[\w+=,.@/-]+$/, 'the ARN of an IAM role');
export const policyArn = matching(/^arn:aws[\w-]*:iam::(\d{12}|aws):policy\/[\w+=,.@/-]+$/, 'the ARN of an IAM policy');
export const hostedZoneId = matching(/^Z[0-9A-Z]{1,31}$/, 'the id of a Route 53 zone, such as Z0123456789ABCDEFGHIJ');
