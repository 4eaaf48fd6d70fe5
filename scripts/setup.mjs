// Installs and builds whatever is missing or stale. It runs on a fresh clone, so it uses Node alone.
import { execFileSync } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const npm = (...args) => execFileSync('npm', args, { stdio: ['ignore', 2, 2] });

if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) npm('ci', '--include=dev');

const sources = readdirSync('src', { recursive: true, encoding: 'utf8' }).map((name) => `src/${name}`);
const newest = Math.max(...[...sources, 'package-lock.json', 'scripts/build.mjs'].map(changedAt));
if (changedAt('dist/types/index.d.ts') < newest) npm('run', '--silent', 'build');
