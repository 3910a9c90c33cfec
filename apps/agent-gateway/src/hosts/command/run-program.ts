import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { type Cancel, systemClock as clock } from '#clock';
import { quoted, TaskError } from '#contracts';
import { killGroup } from './process-tree.js';
import { reaper } from './reaper.js';

export interface Program {
  file: string;
  args: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
}

export interface Ending {
  /** Null if a signal ended it. */
  exitCode: number | null;
  signal?: NodeJS.Signals;
}

interface Wiring {
  /** Goes to stdin, as one line of JSON. */
  input: unknown;
  signal: AbortSignal;
  onStdout: (chunk: Buffer) => void;
  onStderr: (chunk: Buffer) => void;
}

/** How long the reaper has to close the pipes, by killing all that holds them. */
const REAPING_MS = 750;

const CAUSES: Record<string, string> = {
  ENOENT: 'it, its interpreter or its folder was not found',
  EACCES: 'it is not executable',
};

/** Runs a program to its end, or until the signal aborts. Either way, what it has started is killed too. */
export async function runProgram(
  program: Program,
  { input, signal, onStdout, onStderr }: Wiring,
): Promise<Ending> {
  signal.throwIfAborted();
  const { child, pid } = await startProgram(program);
  const closed = once(child, 'close') as Promise<[number | null, NodeJS.Signals | null]>;
  child.stdout.on('data', onStdout);
  child.stderr.on('data', onStderr);
  // A program needn't read its input.
  child.stdin.on('error', () => undefined).end(`${JSON.stringify(input)}\n`);

  let cancelLastResort: Cancel | undefined;
  const end = (): void => {
    if (cancelLastResort) return;
    reaper.kill(pid);
    cancelLastResort = clock.after(REAPING_MS, () => {
      killGroup(pid);
      // A daemon that got away must not hold the task. What is in the pipes is still read in this turn.
      clock.defer(() => [child.stdin, child.stdout, child.stderr].forEach((pipe) => pipe.destroy()));
    });
  };
  child.once('exit', end);
  signal.addEventListener('abort', end);
  if (signal.aborted) end();
  try {
    const [exitCode, endedBy] = await closed;
    signal.throwIfAborted();
    return { exitCode, ...(endedBy && { signal: endedBy }) };
  } finally {
    signal.removeEventListener('abort', end);
    cancelLastResort?.();
  }
}

/** The caller must have the reaper kill it. */
export async function startProgram({
  file,
  args,
  cwd,
  env,
}: Program): Promise<{ child: ChildProcessWithoutNullStreams; pid: number }> {
  try {
    reaper.prepare();
    // In a session of its own, by which its descendants are known.
    const child = spawn(file, args, { cwd, env, detached: true });
    if (child.pid === undefined) throw (await once(child, 'error'))[0];
    reaper.watch(child.pid);
    return { child, pid: child.pid };
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    const cause = CAUSES[code] ?? message;
    throw new TaskError(`Could not start ${quoted(file)}: ${cause}.`, { code: 'command-not-started' });
  }
}
