import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Writable } from 'node:stream';
import { pathToFileURL } from 'node:url';
import { type Json, MusterClient, type RunView } from 'muster-bus';
import { inRepository } from './catalogue.js';

const CLI = inRepository('dist/apps/cli/src/main.js');

// Settings for a real deployment, in the environment or in a .env file, must not lead a demo to it.
const isKept = ([name]: [string, unknown]) => !name.startsWith('MUSTER_') || name === 'MUSTER_SERVERS_PATH';

const asTyped = (word: string): string => (/^[\w@./:-]+$/.test(word) ? word : JSON.stringify(word));

/** Runs `muster` in an empty folder, and shows each command and what it prints. */
export class Shell {
  readonly env: NodeJS.ProcessEnv = {
    ...Object.fromEntries(Object.entries(process.env).filter(isKept)),
    // The failures that a demo sets up are told by its traces.
    MUSTER_LOG_LEVEL: 'error',
  };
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
    const fleet = JSON.parse(await this.startUntilReady('The fleet', [CLI, ...args])) as {
      url: string;
      token: string;
    };
    this.connect(fleet);
    this.say(`Ready at ${fleet.url}`);
  }

  /** Starts a server of the repository's, and gives the first line that it prints. */
  startServer(script: string, ...args: string[]): Promise<string> {
    const tsx = pathToFileURL(createRequire(import.meta.url).resolve('tsx')).href;
    return this.startUntilReady(script, ['--import', tsx, inRepository(script), ...args]);
  }

  /** Goes on with another's token. */
  actAs({ name, token }: { name: string; token: string }): void {
    this.say(`\n$ export MUSTER_TOKEN=$${name.toUpperCase()}`);
    this.connect({ url: this.env.MUSTER_URL ?? '', token });
  }

  connect({ url, token }: { url: string; token: string }): void {
    this.connected?.close();
    Object.assign(this.env, { MUSTER_URL: url, MUSTER_TOKEN: token });
    this.connected = new MusterClient({ url, token });
  }

  say(text: string): void {
    this.screen.write(`${text}\n`);
  }

  async muster(...args: string[]): Promise<void> {
    this.say(`\n$ muster ${args.map(asTyped).join(' ')}`);
    // Only a terminal of its own gets colours.
    const { stdout, hasSucceeded } = this.spawn(
      [CLI, ...args],
      this.screen === process.stdout ? 'inherit' : 'pipe',
    );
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

  private async startUntilReady(name: string, args: string[]): Promise<string> {
    const { stdout } = this.spawn(args, 'pipe');
    const ready = stdout && (await createInterface(stdout)[Symbol.asyncIterator]().next());
    if (!ready || ready.done) throw new Error(`${name} did not start.`);
    return ready.value;
  }

  private spawn(args: string[], output: 'pipe' | 'inherit') {
    const { folder: cwd, env } = this;
    const child = spawn(process.execPath, args, { cwd, env, stdio: ['ignore', output, 'inherit'] });
    const hasSucceeded = once(child, 'close').then(([code]) => code === 0);
    this.running.set(child, hasSucceeded);
    return { stdout: child.stdout, hasSucceeded };
  }
}
