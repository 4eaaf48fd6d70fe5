import { stringify } from 'yaml';
import { isRecord } from '../support/json.js';

export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string; [field: string]: unknown };
  [field: string]: unknown;
}

export function addressOf({ kind, metadata }: KubeObject): string {
  return [kind, metadata.namespace, metadata.name].filter(Boolean).join('/');
}

/** Kubernetes reads YAML 1.1, in which an unquoted `on` is a boolean. */
export function toYaml(object: KubeObject): string {
  return stringify(object, { version: '1.1', sortMapEntries: true, lineWidth: 0, aliasDuplicateObjects: false });
}

/** The paths at which `live` differs from what we set. What others have added does not count. */
export function differences(wanted: unknown, live: unknown, path = ''): string[] {
  if (wanted === undefined) return [];
  if (Array.isArray(wanted)) {
    return Array.isArray(live) && live.length === wanted.length
      ? wanted.flatMap((item, i) => differences(item, live[i], `${path}[${i}]`))
      : [path];
  }
  if (!isRecord(wanted)) return wanted === live ? [] : [path];
  return Object.entries(wanted).flatMap(([name, value]) =>
    differences(value, isRecord(live) ? live[name] : undefined, path ? `${path}.${name}` : name),
  );
}
