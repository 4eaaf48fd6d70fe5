import { providerVariables } from '../../../aws/parts/provider.js';
import { JUMP_HOST_IMAGE, UID, ZONES } from '../../../aws/parts/sources.js';
import type { AwsSession } from '../../../aws/session.js';
import type { Variables } from '../../../terraform/part.js';
import { operatorRoleName } from '../names.js';
import { OIDC_ISSUER, OIDC_THUMBPRINT, OPERATORS, type OperatorVariable } from '../parts/identity.js';
import { INSTALLER_ROLE } from '../parts/key-use.js';
import { offlineZones } from '../pools.js';
import type { RosaSpec } from '../spec.js';
import { fillPolicy } from './catalog.js';
import type { Memory } from './context.js';

export function roleArn({ partition, account }: AwsSession, name: string): string {
  return `arn:${partition}:iam::${account}:role/${name}`;
}

/** The values for the Terraform root. One that does not exist yet has a well-formed placeholder, good only for planning. */
export function rootVariables(spec: RosaSpec, aws: AwsSession, uid: string, memory: Memory): Variables {
  const issuer = memory.oidc?.issuer ?? 'oidc.invalid/not-made-yet';
  const operators = memory.operators.map(
    ({ namespace, name, serviceAccounts, policyArn }): [string, OperatorVariable] => [
      `${namespace}/${name}`,
      {
        namespace,
        name,
        role_name: operatorRoleName(spec, namespace, name),
        policy_arn: policyArn,
        trust_policy: fillPolicy(memory.operatorTrust ?? '{}', aws.partition, {
          oidc_provider_arn: `arn:${aws.partition}:iam::${aws.account}:oidc-provider/${issuer}`,
          issuer_url: issuer,
          // The placeholder sits inside one quoted item of a list.
          service_accounts: serviceAccounts
            .map((account) => `system:serviceaccount:${namespace}:${account}`)
            .join('" , "'),
        }),
      },
    ],
  );
  return {
    ...providerVariables(aws),
    [UID.name]: uid,
    [ZONES.name]: offlineZones(spec).map((_, i) => memory.zones[i] ?? `${spec.region}a`),
    [JUMP_HOST_IMAGE.name]: memory.jumpHostImage ?? 'ami-00000000000000000',
    [INSTALLER_ROLE.name]: memory.roles?.installer ?? roleArn(aws, 'not-made-yet'),
    [OIDC_ISSUER.name]: issuer,
    [OIDC_THUMBPRINT.name]: memory.oidc?.thumbprint ?? '0'.repeat(40),
    [OPERATORS.name]: Object.fromEntries(operators),
  };
}
