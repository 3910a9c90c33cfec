import { writeFileSync } from 'node:fs';
import { generatePage, PAGES } from './generate.js';

const named = process.argv.slice(2);
for (const name of named.length > 0 ? named : PAGES) {
  const { path, wanted } = await generatePage(name);
  writeFileSync(path, wanted);
}
