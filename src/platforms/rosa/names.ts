import { iamPrefix } from '../../aws/names.js';
import { fitName } from '../../support/names.js';
import type { RosaSpec } from './spec.js';

/** The user that OCM itself makes at creation. */
export const ADMIN_USER = 'cluster-admin';

const IAM_NAME_LIMIT = 64;

export function domainPrefix(spec: RosaSpec): string {
  return spec.aws.domainPrefix ?? fitName(spec.name, 15);
}

/** As OCM and the rosa CLI derive it: a plain cut, with no hash. */
export function operatorRoleName(spec: RosaSpec, namespace: string, name: string): string {
  return `${iamPrefix(spec)}-${namespace}-${name}`.slice(0, IAM_NAME_LIMIT);
}

export function accountRoleName(spec: RosaSpec, suffix: string): string {
  return `${spec.aws.accountRolePrefix}-${suffix}`.slice(0, IAM_NAME_LIMIT);
}

export function passwordSecretName({ name }: RosaSpec): string {
  return `slipway/${name}/${ADMIN_USER}`;
}
