import { writeFileSync } from 'node:fs';
import { generateSchemas } from './generate.js';
import { inProject } from './types.js';

for (const [name, schema] of Object.entries(await generateSchemas()))
  writeFileSync(inProject(`schemas/${name}`), `${JSON.stringify(schema, undefined, 2)}\n`);
