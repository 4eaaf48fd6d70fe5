import { allow } from '../../../aws/parts/security-groups.js';
import type { GroupRule, NodeRole } from '../../../aws/security-group-fields.js';
import { compareVersions } from '../../../spec/versions.js';
import { isHosted, type RosaSpec } from '../spec.js';

/** The first version that takes extra groups at creation. */
export const GROUPS_FROM = '4.14';

export const API_GROUP = 'api';

export function apiPort(spec: RosaSpec): number {
  return isHosted(spec) ? 443 : 6443;
}

export function groupName(role: NodeRole): string {
  return role === 'controlPlane' ? 'control_plane' : role;
}

function nodeRoles(spec: RosaSpec): NodeRole[] {
  if (compareVersions(spec.version, GROUPS_FROM) < 0) return [];
  return isHosted(spec) ? ['compute'] : ['compute', 'infra', 'controlPlane'];
}

/** Our groups and their rules. Nodes take groups only at creation, so each role gets one even while it is empty. */
export function extraGroups(spec: RosaSpec): Record<string, GroupRule[]> {
  const { securityGroups, apiAccess } = spec.network;
  const callers = apiAccess.map((range) => allow('in', apiPort(spec), range, 'The API, from another network'));
  return {
    ...Object.fromEntries(
      nodeRoles(spec).map((role) => [
        groupName(role),
        [...securityGroups[role].rules, ...(role === 'controlPlane' ? callers : [])],
      ]),
    ),
    ...(isHosted(spec) && spec.topology === 'private' && { [API_GROUP]: callers }),
  };
}

/** The groups for each role of node: ours, whose id `idOf` gives, and the user's. */
export function nodeGroups(spec: RosaSpec, idOf: (name: string) => string): Partial<Record<NodeRole, string[]>> {
  return Object.fromEntries(
    nodeRoles(spec).map((role) => [role, [idOf(groupName(role)), ...spec.network.securityGroups[role].ids]]),
  );
}
