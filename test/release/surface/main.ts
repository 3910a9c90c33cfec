// npm run release:surface [-- --allow-breaks]
import { parseArgs } from 'node:util';
import { findPython } from '../../support/python.js';
import { readSurface, Snapshot } from './snapshot.js';
import { pythonPackage } from './tools.js';
import { readDeclarations } from './types.js';

const { values } = parseArgs({ options: { 'allow-breaks': { type: 'boolean' } } });
const allowsBreaks = values['allow-breaks'] ?? false;
const surface = {
  ...(await readSurface(readDeclarations())),
  python: await pythonPackage(await findPython()),
};
const breaks = await new Snapshot().update(surface, { allowsBreaks });

for (const line of breaks) console.error(line);
if (breaks.length > 0 && !allowsBreaks) {
  console.error(
    '\nThe snapshot is unchanged. Mend these, or if no release had what they break, add --allow-breaks.',
  );
  process.exitCode = 1;
} else {
  const counts = Object.entries(surface).map(
    ([area, { entries }]) => `${area} ${Object.keys(entries).length}`,
  );
  console.log(`The snapshot is up to date: ${counts.join(', ')}.`);
}
