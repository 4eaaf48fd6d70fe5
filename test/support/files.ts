import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { afterAll } from 'vitest';
import { stringify } from 'yaml';

export const ROOT = resolve(import.meta.dirname, '../..');
export const EXAMPLE = join(ROOT, 'examples/rosa-hcp.yaml');
export const BASE = {
  apiVersion: 'slipway/v1',
  name: 'payments',
  platform: 'rosa-hcp',
  version: '4.20.8',
  region: 'us-east-1',
};
export const BASE_TEXT = stringify(BASE);
export const EXAMPLES = readdirSync(join(ROOT, 'examples'))
  .filter((name) => name.endsWith('.yaml'))
  .map((name) => join(ROOT, 'examples', name));

/** A folder that goes when the test file ends. */
export function scratch() {
  const dir = mkdtempSync(join(tmpdir(), 'slipway-test-'));
  afterAll(() => rmSync(dir, { recursive: true, force: true }));
  let count = 0;
  const write = (name, contents) => {
    const path = join(dir, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, contents);
    return path;
  };
  return {
    dir,
    write,
    text: (contents) => write(`${++count}.yaml`, contents),
    /** The smallest cluster file, with these fields over it. */
    cluster: (fields = {}) => write(`${++count}.yaml`, stringify({ ...BASE, ...fields })),
  };
}

/** Every regular file below a folder, by relative path. */
export function readTree(dir, skip = /^$/) {
  const names = readdirSync(dir, { recursive: true, encoding: 'utf8' }).filter(
    (name) => !skip.test(name) && statSync(join(dir, name)).isFile(),
  );
  return Object.fromEntries(names.sort().map((name) => [name, readFileSync(join(dir, name), 'utf8')]));
}
