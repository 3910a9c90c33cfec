import { sep } from 'node:path';
import { fileURLToPath } from 'node:url';

/** This package's build. It lies outside any node_modules when it is linked. */
const OWN_FOLDER = fileURLToPath(new URL('../../../../', import.meta.url));

/** Whether a reload evaluates it again. Packages stay as they are, and a native addon can't be loaded twice. */
export const isProjectFile = (path: string): boolean =>
  !path.includes(`${sep}node_modules${sep}`) && !path.startsWith(OWN_FOLDER) && !path.endsWith('.node');

/** The files whose creation could mend an import of this path. */
export const candidatesFor = (path: string): string[] => [
  path,
  path.replace(/\.([cm]?)js$/, '.$1ts'),
  `${path}.ts`,
  `${path}.js`,
];
