// Writes docs/reference.md from the schema. A test fails when the page is stale.
import { writeFileSync } from 'node:fs';
import { referencePage } from './reference-page.js';

writeFileSync('docs/reference.md', referencePage());
