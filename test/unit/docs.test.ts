import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/files.js';
import { noUpstream, upstreamText } from '../support/upstream.js';

const page = (name) => readFileSync(join(ROOT, 'docs', name), 'utf8');
/** What stands as code in one column of the tables of a text. */
const column = (text, index) =>
  text
    .split('\n')
    .filter((line) => line.startsWith('| `'))
    .flatMap((line) => [...(line.split('|')[index + 1] ?? '').matchAll(/`([^`]+)`/g)].map(([, code]) => code));

test.skipIf(noUpstream)("the migration page answers each of rosa-tf's variables once, and no others", () => {
  const [, ...variables] = upstreamText('tfvars/rosa-tf/variables.tsv').match(/^\w+/gm) ?? [];
  const answered = column(page('from-rosa-tf.md'), 0).flatMap((entry) =>
    entry.endsWith('*') ? variables.filter((name) => name.startsWith(entry.slice(0, -1))) : [entry],
  );
  expect(answered.sort()).toEqual(variables.sort());
});

test('the migration page names only fields that exist', () => {
  const named = column(page('from-rosa-tf.md').split('## Variables that need none')[0], 1);
  expect(named.length).toBeGreaterThan(50);
  expect(column(page('reference.md'), 0)).toEqual(expect.arrayContaining(named));
});

test('the list of examples is complete', () => {
  const listed = [...page('cluster-file.md').matchAll(/\.\.\/examples\/([\w-]+\.yaml)/g)].map(([, name]) => name);
  expect(listed.sort()).toEqual(readdirSync(join(ROOT, 'examples')).filter((name) => name.endsWith('.yaml')));
});
