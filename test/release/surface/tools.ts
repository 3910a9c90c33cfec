// The parts of the surface that other programs read or judge.
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { inProject } from '../../../scripts/schemas/types.js';
import { type Python, PYTHON_SDK } from '../../support/python.js';
import type { Area } from './shape.js';

const run = promisify(execFile);
const DESCRIBE = fileURLToPath(new URL('describe_package.py', import.meta.url));

export async function pythonPackage(
  { file }: Python,
  name = 'muster_bus',
  folder = `${PYTHON_SDK}/src`,
): Promise<Area> {
  const { stdout } = await run(file, ['-B', DESCRIBE, name], { env: { PYTHONPATH: folder } });
  return JSON.parse(stdout) as Area;
}

/** By buf's strictest rules, which keep generated code compiling too. Each folder holds a buf module. */
export async function protoBreaks(then: string, now: string): Promise<string[]> {
  try {
    await run(inProject('node_modules/.bin/buf'), ['breaking', now, '--against', then]);
    return [];
  } catch (error) {
    const { stdout } = error as { stdout?: string };
    if (!stdout) throw error;
    return stdout
      .trimEnd()
      .split('\n')
      .map((line) => `proto: ${line}`);
  }
}
