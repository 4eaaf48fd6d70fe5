import type { Finding, Path, Problem } from '../support/findings.js';
import { formatPath } from '../support/findings.js';
import { maskUrlPasswords } from '../support/secret.js';

export interface Origin {
  file: string;
  line: number;
  column: number;
}

export interface Entry {
  key: Origin;
  value: Tree;
}

/** A YAML value that remembers where it was written. Scalars stay text until the schema says what they are. */
export type Tree = { origin: Origin } & (
  | { kind: 'null'; removes?: boolean }
  | { kind: 'text'; text: string }
  | { kind: 'list'; items: Tree[] }
  | { kind: 'map'; entries: Map<string, Entry> }
);

export type MapTree = Extract<Tree, { kind: 'map' }>;

/** Maps merge, and everything else replaces. A null stays in the tree, so that it can remove from a later base too. */
export function merge(base: MapTree, over: MapTree): MapTree {
  const entries = new Map(base.entries);
  for (const [name, entry] of over.entries) {
    const under = entries.get(name)?.value;
    const both = under?.kind === 'map' && entry.value.kind === 'map';
    const value = both
      ? merge(under, entry.value as MapTree)
      : under && entry.value.kind === 'null'
        ? { ...entry.value, removes: true }
        : entry.value;
    entries.set(name, { key: entry.key, value });
  }
  return { kind: 'map', origin: over.origin, entries };
}

/** The plain value, without the keys that are null. */
export function toValue(tree: Tree): unknown {
  if (tree.kind === 'null') return null;
  if (tree.kind === 'text') return tree.text;
  if (tree.kind === 'list') return tree.items.map(toValue);
  const present = [...tree.entries].filter(([, entry]) => entry.value.kind !== 'null');
  return Object.fromEntries(present.map(([name, entry]) => [name, toValue(entry.value)]));
}

/** Where the value was written or, if it was left out, its nearest parent. */
export function originOf(root: Tree, path: Path, atKey: boolean): Origin {
  // A finding about the run as a whole belongs to no line.
  if (path.length === 0) return { file: root.origin.file, line: 1, column: 1 };
  let tree = root;
  let key = root.origin;
  for (const step of path) {
    const item = tree.kind === 'list' ? tree.items[Number(step)] : undefined;
    const entry = tree.kind === 'map' ? tree.entries.get(String(step)) : item && { key: item.origin, value: item };
    if (!entry) return key;
    ({ key, value: tree } = entry);
  }
  return atKey || tree.kind !== 'text' ? key : tree.origin;
}

export function findingAt(origin: Origin, { severity, rule, path, message, hint }: Problem): Finding {
  return { severity, rule, path: formatPath(path), ...origin, message: maskUrlPasswords(message), hint };
}

export function locate(root: Tree, problem: Problem): Finding {
  return findingAt(originOf(root, problem.path, problem.atKey ?? false), problem);
}
