import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Writable } from 'node:stream';
import { type Json, MusterClient, type RunView } from 'muster-bus';
import { inRepository } from './catalogue.js';

const CLI = inRepository('dist/apps/cli/src/main.js');

// Settings for a real deployment, in the environment or in a .env file, must not lead a demo to it.
const isKept = ([name]: [string, unknown]) => !name.startsWith('MUSTER_') || name === 'MUSTER_SERVERS_PATH';

const asTyped = (word: string): string => (/^[\w@./:-]+$/.test(word) ? word : JSON.stringify(word));

/** Runs `muster` in an empty folder, and shows each command and what it prints. */
export class Shell {
  private readonly env = Object.fromEntries(Object.entries(process.env).filter(isKept));
  private readonly running = new Map<ChildProcess, Promise<boolean>>();
  private connected: MusterClient | undefined;

  constructor(
    private readonly folder: string,
    private readonly screen: Writable,
  ) {}

  get client(): MusterClient {
    if (!this.connected) throw new Error('No fleet has been started.');
    return this.connected;
  }

  async startFleet(agents: string): Promise<void> {
    const args = ['dev', agents, '--port', '0', '--data', join(this.folder, 'data'), '--json'];
    const { stdout } = this.spawn(args, 'pipe');
    const ready = stdout && (await createInterface(stdout)[Symbol.asyncIterator]().next());
    if (!ready || ready.done) throw new Error('The fleet did not start.');
    const fleet = JSON.parse(ready.value) as { url: string; token: string };
    this.connect(fleet);
    this.say(`Ready at ${fleet.url}`);
  }

  connect({ url, token }: { url: string; token: string }): void {
    Object.assign(this.env, { MUSTER_URL: url, MUSTER_TOKEN: token });
    this.connected = new MusterClient({ url, token });
  }

  say(text: string): void {
    this.screen.write(`${text}\n`);
  }

  async muster(...args: string[]): Promise<void> {
    this.say(`\n$ muster ${args.map(asTyped).join(' ')}`);
    // Only a terminal of its own gets colours.
    const { stdout, hasSucceeded } = this.spawn(args, this.screen === process.stdout ? 'inherit' : 'pipe');
    stdout?.pipe(this.screen, { end: false });
    if (!(await hasSucceeded)) throw new Error(`muster ${args.join(' ')} failed.`);
  }

  /** Starts a workflow on a file of the repository's, and gives the run once it is closed or needs a person. */
  async run(workflow: string, file: string): Promise<RunView> {
    this.say(`\n$ muster run ${workflow} --input @${file}`);
    const input = JSON.parse(await readFile(inRepository(file), 'utf8')) as Json;
    const run = await this.client.start({ workflow, input }, { wait: '2m' });
    this.say(run.id);
    return run;
  }

  /** Waits for a run, which must complete, and shows its output. */
  async conclude({ id }: RunView): Promise<void> {
    const { state, output, error } = await this.client.run(id, { wait: '2m' });
    if (state !== 'completed') throw new Error(`The run is ${state}. ${error?.message ?? ''}`);
    this.say(`\nThe run is completed. Its answer:\n${JSON.stringify(output, null, 2)}`);
  }

  /** Gives whether all that it ever started has ended well. */
  async stopAll(): Promise<boolean> {
    this.connected?.close();
    for (const child of this.running.keys()) if (!child.killed) child.kill('SIGTERM');
    return (await Promise.all(this.running.values())).every(Boolean);
  }

  private spawn(args: string[], output: 'pipe' | 'inherit') {
    const { folder: cwd, env } = this;
    const child = spawn(process.execPath, [CLI, ...args], { cwd, env, stdio: ['ignore', output, 'inherit'] });
    const hasSucceeded = once(child, 'close').then(([code]) => code === 0);
    this.running.set(child, hasSucceeded);
    return { stdout: child.stdout, hasSucceeded };
  }
}
