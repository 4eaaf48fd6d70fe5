import { ACMClient } from '@aws-sdk/client-acm';
import { EC2Client } from '@aws-sdk/client-ec2';
import { IAMClient } from '@aws-sdk/client-iam';
import { KMSClient } from '@aws-sdk/client-kms';
import { S3Client } from '@aws-sdk/client-s3';
import { SecretsManagerClient } from '@aws-sdk/client-secrets-manager';

/** The sandbox's own calls carry this key, and so meet no faults and stay out of the log. */
export const INTERNAL_KEY = 'AKIASANDBOXINTERNAL0';

export interface AwsClients {
  acm: ACMClient;
  s3: S3Client;
  secrets: SecretsManagerClient;
  ec2: EC2Client;
  iam: IAMClient;
  kms: KMSClient;
}

export type ClientsFor = (region: string) => AwsClients;

export function awsClients(endpoint: string): ClientsFor {
  const made = new Map<string, AwsClients>();
  return (region) => {
    const settings = { region, endpoint, credentials: { accessKeyId: INTERNAL_KEY, secretAccessKey: 'unused' } };
    const clients = made.get(region) ?? {
      acm: new ACMClient(settings),
      s3: new S3Client(settings),
      secrets: new SecretsManagerClient(settings),
      ec2: new EC2Client(settings),
      iam: new IAMClient(settings),
      kms: new KMSClient(settings),
    };
    made.set(region, clients);
    return clients;
  };
}
