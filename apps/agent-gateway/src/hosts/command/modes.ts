import { isObject, type Json, quoted, TaskError } from '#contracts';
import type { Task } from '#sdk';
import { maxAnswerBytes, settle } from '../answer.js';
import { flatTask } from '../describe-task.js';
import type { Site } from '../host.js';
import { parseAnswerBytes } from '../text.js';
import { type Ending, type Program, runProgram } from './run-program.js';
import { Tail } from './tail.js';

interface Command {
  program: Program;
  site: Site;
}

type Mode = (command: Command, input: unknown, task: Task) => Promise<unknown>;

/** The input on stdin, and the output on stdout. */
const plain: Mode = async (command, input, { signal }) => {
  const { stdout, failure } = await exchange(command, input, signal);
  if (failure) throw failure;
  return parseStdout(stdout);
};

/** `{ input, task }` on stdin, and `{ output or error, usage, declaration, worldModel }` on stdout. */
const envelope: Mode = async (command, input, task) => {
  const { stdout, failure } = await exchange(command, { input, task: flatTask(task) }, task.signal);
  if (failure && !statesError(stdout)) throw failure;
  return settle(parseStdout(stdout), task, command.site.variables);
};

/** A verifier whose verdict is the exit status. What it prints is evidence, and is never read. */
const check: Mode = async ({ program, site }, input, { signal }) => {
  if (!isObject(input) || input.artefact === undefined) {
    const message = "A check's input must be { objective, artefact, checks? }, and this has no artefact.";
    throw new TaskError(message, { code: 'invalid-input', retryable: false });
  }
  const printed = new Tail(site.variables);
  const ending = await runProgram(program, { input, signal, onStdout: printed.add, onStderr: printed.add });
  const pass = ending.exitCode === 0;
  // Nothing goes under `feedback`: the author would see it, and it may show the held-out checks.
  return { score: pass ? 1 : 0, pass, evidence: { ...ending, output: printed.text } };
};

export const MODES = { plain, envelope, check };

/** Runs the program, and keeps all of its stdout. */
async function exchange({ program, site }: Command, input: unknown, signal: AbortSignal) {
  const flood = new AbortController();
  const chunks: Buffer[] = [];
  let bytesLeft = maxAnswerBytes(site.limits);
  const onStdout = (chunk: Buffer): void => {
    if ((bytesLeft -= chunk.length) >= 0) chunks.push(chunk);
    else {
      const message = `The program printed more than the limit of ${site.limits.maxPayloadBytes} bytes.`;
      flood.abort(new TaskError(message, { code: 'payload-too-large', retryable: false }));
    }
  };
  const stderr = new Tail(site.variables);
  const either = AbortSignal.any([signal, flood.signal]);
  const ending = await runProgram(program, { input, signal: either, onStdout, onStderr: stderr.add });
  const failure = ending.exitCode === 0 ? undefined : failureOf(program, ending, stderr.text);
  return { stdout: Buffer.concat(chunks), failure };
}

export function failureOf({ file }: Program, { exitCode, signal }: Ending, stderr: string): TaskError {
  const how = signal ? `was ended by ${signal}` : `exited with status ${String(exitCode)}`;
  return new TaskError(`${quoted(file)} ${how}${stderr ? `: ${stderr}` : '.'}`, { code: 'command-failed' });
}

const parseStdout = (stdout: Buffer): Json => parseAnswerBytes(stdout, "The program's stdout");

/** A program that states its error may well exit with 1 too. */
function statesError(stdout: Buffer): boolean {
  try {
    const answer = parseStdout(stdout);
    return isObject(answer) && isObject(answer.error);
  } catch {
    return false;
  }
}
