import { existsSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LOCATABLE_TYPES } from '../../src/aws/locate.js';
import { subnetsOf } from '../../src/aws/subnet-layout.js';
import { load, render } from '../../src/index.js';
import { domainPrefix, operatorRoleName } from '../../src/platforms/rosa/names.js';
import { rosaRoot } from '../../src/platforms/rosa/parts/root.js';
import { operators } from '../../src/sandbox/ocm/catalog.js';
import { contains, formatRange, overlaps } from '../../src/spec/cidr.js';
import { EXAMPLE, EXAMPLES, readTree, scratch } from '../support/files.js';

const files = scratch();
const parts = EXAMPLES.flatMap((file) => rosaRoot(load(file).spec).parts);

test('the same settings give the same bytes, in any order', async () => {
  const [a, b] = [
    { x: '1', y: '2' },
    { y: '2', x: '1' },
  ].map((tags) => render(files.cluster({ tags, pools: { workers: { labels: tags } } })));
  expect((await a).files).toEqual((await b).files);
});

test("the example's addresses and ranges, which users have in their state, stay as they are", () => {
  const addresses = rosaRoot(load(EXAMPLE).spec).parts.flatMap((part) =>
    part.resources.map(({ address, body }) =>
      [address, body.name, body.cidr_block].filter((value) => typeof value === 'string').join(' '),
    ),
  );
  expect(addresses.sort()).toMatchSnapshot();
});

test('nothing rendered for GovCloud is commercial', async () => {
  const text = Object.values((await render(files.cluster({ region: 'us-gov-east-1' }))).files).join();
  expect(text).toContain('arn:aws-us-gov:');
  expect(text).not.toMatch(/arn:aws:|(?<!gov-)us-east-1|billing_account_id/);
});

test('every resource can be found again after a kill', () => {
  expect(
    parts
      .flatMap((part) => part.resources)
      .filter(({ type }) => !LOCATABLE_TYPES.includes(type))
      .map(({ address }) => address),
  ).toEqual([]);
});

test('a kept part reads only kept parts', () => {
  const kept = parts.filter((part) => part.kept);
  const read = new Set(kept.flatMap((part) => [...part.inputs.values()].flatMap((input) => input.part ?? [])));
  expect([...read]).toEqual(['keys']);
  expect(kept.map(({ name }) => name)).toContain('keys');
});

test('names derived from a long name fit their limits, and differ between clusters', () => {
  const { spec } = load(EXAMPLE);
  const derived = (name) => {
    const named = { ...spec, name };
    const roles = rosaRoot(named)
      .parts.flatMap((part) => part.resources)
      .filter(({ type, body }) => type === 'aws_iam_role' && typeof body.name === 'string');
    return [
      domainPrefix(named),
      ...roles.map(({ body }) => body.name as string),
      ...operators.map((operator) => operatorRoleName(named, operator.namespace, operator.name)),
    ];
  };
  fc.assert(
    fc.property(fc.stringMatching(/^[a-z][-a-z0-9]{0,52}$/, { size: 'max' }), (stem) => {
      const [a, b] = [derived(`${stem}a`), derived(`${stem}b`)];
      expect(a[0]).toMatch(/^[a-z]([-a-z0-9]{0,13}[a-z0-9])?$/);
      expect(a.filter((name) => name.length > 64)).toEqual([]);
      expect(new Set([...a, ...b]).size).toBe(a.length * 2);
    }),
    { seed: 2, numRuns: 100 },
  );
});

test('subnets lie inside the VPC, apart, and no smaller than AWS allows', () => {
  fc.assert(
    fc.property(fc.integer({ min: 16, max: 24 }), fc.nat(2 ** 32 - 1), (prefix, address) => {
      const vpc = formatRange(address - (address % 2 ** (32 - prefix)), prefix);
      const all = [0, 1, 2].flatMap((i) => Object.values(subnetsOf(vpc, i)));
      expect(all.every((subnet) => contains(vpc, subnet) && Number(subnet.split('/')[1]) <= 28)).toBe(true);
      expect(all.some((a, i) => all.slice(i + 1).some((b) => overlaps(a, b)))).toBe(false);
    }),
    { seed: 3 },
  );
});

test("rendering again removes its own stale files, and never the user's", async () => {
  const out = join(files.dir, 'out');
  await render(files.cluster({ pools: { gpu: { zone: 'us-east-1a' } } }), { out });
  expect(existsSync(join(out, 'ocm/node-pools/gpu.json'))).toBe(true);
  files.write('out/terraform/mine.tf', '# mine');
  const { files: rendered } = await render(EXAMPLE, { out });
  expect(readTree(out, /^\./)).toEqual({ ...rendered, 'terraform/mine.tf': '# mine' });

  files.write('theirs/ocm/cluster.json', 'theirs');
  await expect(render(EXAMPLE, { out: join(files.dir, 'theirs') })).rejects.toThrow(/not written by Slipway/);
  expect(readTree(join(files.dir, 'theirs'))).toEqual({ 'ocm/cluster.json': 'theirs' });
});
