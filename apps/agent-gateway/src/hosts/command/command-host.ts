import { read } from '#definitions';
import type { Host } from '../host.js';
import { MODES } from './modes.js';
import { filesOf, readProgram } from './read-program.js';

/** `kind: Command`: starts a program for each attempt. Nothing in a task has a say in how. */
export const host: Host = (keys, site) => {
  const program = readProgram(keys, site);
  const mode = MODES[keys.optional('mode', read.oneOf('plain', 'envelope', 'check')) ?? 'plain'];
  return {
    run: (input, task) => mode({ program, site }, input, task),
    tellsTask: mode === MODES.envelope,
    ownFiles: filesOf(program),
  };
};
