import { cp, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { describeWith } from '../support/further-programs.js';
import { findPythonWithTools, PYTHON_SDK, runPython } from '../support/python.js';
import { freshFolder } from '../support/services.js';

await describeWith('The Python package', findPythonWithTools, (python) => {
  it.concurrent.each([
    ['ruff check --no-cache', /All checks passed/],
    ['ruff format --diff --no-cache', /\d+ files already formatted/],
    ['mypy --strict', /no issues found in \d+ source files/],
    ['unittest discover -s tests', /Ran \d\d+ tests/],
  ])('passes %s', async (command, success) => {
    const result = await runPython(python, ['-m', ...command.split(' ')], {}, PYTHON_SDK);
    expect(result).toEqual({ code: 0, output: expect.stringMatching(success) });
  });

  it.concurrent('installs, with its types, and says what it lacks to start', async () => {
    const [copy, site] = await Promise.all([freshFolder(), freshFolder()]);
    await cp(PYTHON_SDK, copy, { recursive: true, filter: (path) => !path.includes('cache') });
    const offline = ['--no-index', '--no-deps', '--no-build-isolation', '--no-compile'];
    const install = await runPython(python, ['-m', 'pip', 'install', ...offline, '--target', site, copy]);
    expect(install).toEqual({ code: 0, output: expect.stringContaining('installed muster-bus') });
    expect(await readdir(join(site, 'muster_bus'))).toContain('py.typed');
    const serve = ['-m', 'muster_bus', join(copy, 'tests/agents.py')];
    expect(await runPython(python, serve, { PYTHONPATH: site })).toEqual({
      code: 1,
      output: 'Set MUSTER_AMQP_URL, or start `muster dev` in this folder, without --memory.\n',
    });
  });
});
