import { messageOf } from '#contracts';

export { findExecutable, findProgram, type Package } from '../../libs/local/src/servers/index.js';

/**
 * Declares tests that need a further program, such as PostgreSQL. Await it at the top of a spec. If `find`
 * fails, the tests are skipped aloud, or in CI the spec fails.
 */
export async function describeWith<Program>(
  title: string,
  find: () => Promise<Program>,
  declare: (program: Program) => void,
): Promise<void> {
  let program: Program;
  try {
    program = await find();
  } catch (error) {
    if (process.env.CI) throw error;
    process.stderr.write(`SKIPPED: ${title}. ${messageOf(error)}\n`);
    describe(title, () => it.todo('needs a program that is missing'));
    return;
  }
  describe(title, () => declare(program));
}
