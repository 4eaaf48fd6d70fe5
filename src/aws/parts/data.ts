import { Part } from '../../terraform/part.js';
import type { AwsSpec } from '../fields.js';
import { FLOW_LOG_GROUP, INFRASTRUCTURE_KEY } from './sources.js';

export function logGroupPrefix({ name }: AwsSpec): string {
  return `/slipway/${name}/`;
}

export function hasFlowLogs({ network }: AwsSpec): boolean {
  return network.flowLogs ?? !network.existing;
}

/** What outlives the cluster. It reads only the keys, which are kept with it. */
export function dataPart(spec: AwsSpec): Part {
  const part = new Part('data', 'it holds logs');
  if (hasFlowLogs(spec)) {
    const name = `${logGroupPrefix(spec)}vpc-flow-logs`;
    const settings = {
      name,
      retention_in_days: spec.network.logRetentionDays,
      kms_key_id: part.input(INFRASTRUCTURE_KEY),
    };
    part.output(FLOW_LOG_GROUP, part.resource('aws_cloudwatch_log_group', 'flow_logs', settings, { name }).arn);
  }
  return part;
}
