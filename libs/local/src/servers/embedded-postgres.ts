import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Database, Row, Statement } from '#store';

const MAIN = fileURLToPath(new URL('embedded-postgres-main.js', import.meta.url));
const MAX_WAITING = 1000;

export interface Question {
  id: number;
  statements: Statement[];
}

export interface Answer {
  id: number;
  rows?: Row[];
  error?: string;
}

/**
 * PGlite, in a process of its own that starts on first use. In this one it would hold up every heartbeat:
 * its calls are synchronous, and making its database takes seconds.
 */
export class EmbeddedPostgres implements Database {
  private readonly dataDir: string;
  private readonly waiting = new Map<number, (answer: Omit<Answer, 'id'>) => void>();
  private child: ChildProcess | undefined;
  private questions = 0;
  private isClosed = false;

  constructor(folder: string) {
    this.dataDir = join(folder, 'data');
  }

  get isBlank(): boolean {
    return !existsSync(this.dataDir);
  }

  run(statements: Statement[]): Promise<Row[]> {
    return new Promise((resolve, reject) => {
      if (this.isClosed) throw new Error('It has been closed.');
      if (this.waiting.size >= MAX_WAITING) throw new Error(`${MAX_WAITING} calls are waiting already.`);
      const id = ++this.questions;
      this.waiting.set(id, ({ rows, error }) => {
        this.waiting.delete(id);
        if (rows) resolve(rows);
        else reject(new Error(error));
      });
      (this.child ??= this.start()).send({ id, statements } satisfies Question);
    });
  }

  async close(): Promise<void> {
    this.isClosed = true;
    const { child } = this;
    if (!child?.connected) return;
    const exit = once(child, 'exit');
    // A database that is still being made holds nothing, and is begun anew next time.
    if (this.isBlank) child.kill('SIGKILL');
    else child.disconnect();
    await exit;
  }

  private start(): ChildProcess {
    // In a session of its own, so that Ctrl-C leaves it to finish. It ends when this process does.
    const child = fork(MAIN, [this.dataDir], {
      env: {},
      execArgv: [],
      detached: true,
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });
    const failAll = (error: string): void => {
      if (this.child !== child) return;
      this.child = undefined;
      for (const settle of this.waiting.values()) settle({ error });
    };
    return child
      .on('message', (answer: Answer) => this.waiting.get(answer.id)?.(answer))
      .on('error', ({ message }) => failAll(message))
      .on('exit', (code, signal) => failAll(`The embedded database ended with ${signal ?? code ?? 0}.`));
  }
}
