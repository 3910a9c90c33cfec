import { spawn } from 'node:child_process';
import type { Writable } from 'node:stream';
import { fileURLToPath } from 'node:url';

const MAIN = fileURLToPath(new URL('reaper-main.js', import.meta.url));

/**
 * Our end of the one process that kills programs for this gateway. It is a process because it must outlive a
 * gateway that is killed, and because searching for descendants would hold up the heartbeats.
 */
class Reaper {
  private readonly watched = new Set<number>();
  private pipe: Writable | undefined;

  /** Starts it unless it is running. Call this before a program starts, so that none goes unwatched. */
  prepare(): void {
    if (this.pipe) return;
    // In a session of its own, so that a signal to the gateway's group spares it.
    const child = spawn(process.execPath, [MAIN], {
      env: {},
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    child.on('error', () => undefined).unref();
    if (child.pid === undefined) return;
    child.once('exit', () => (this.pipe = undefined));
    this.pipe = child.stdin.on('error', () => undefined);
    for (const pid of this.watched) this.watch(pid);
  }

  /** Has this program's tree killed if the gateway ends, however it does. */
  watch(pid: number): void {
    this.watched.add(pid);
    this.pipe?.write(`watch ${pid}\n`);
  }

  kill(pid: number): void {
    this.prepare();
    this.watched.delete(pid);
    this.pipe?.write(`kill ${pid}\n`);
  }
}

export const reaper = new Reaper();
