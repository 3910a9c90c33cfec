import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** What the outside world does to a run after the upgrade. It is data, so that it stays as that release would send it. */
export type Nudge = { post: string; body: unknown } | { route: string; reply: object };

export interface RecordedRun {
  name: string;
  namespace: string;
  id: string;
  /** The end of its hash chain. */
  head: string;
  isOpen: boolean;
  nudges: Nudge[];
  /** A part of its view, once it has closed. */
  outcome: object;
  /** A part of its view, with nothing masked. */
  revealed?: object;
}

export interface Reading {
  namespace: string;
  path: string;
  /** By default, the fleet's own. */
  token?: string;
  status: number;
  body: unknown;
}

export interface Manifest {
  format: number;
  recordedAtMs: number;
  namespaces: string[];
  /** The secrets that the fleet had, which guard nothing but this fixture. */
  settings: Record<string, string>;
}

const FIXTURES = fileURLToPath(new URL('../fixtures', import.meta.url));

/** What one release stored, with what it said of it. One value to a line, so that a change can be read. */
export class Fixture {
  readonly folder: string;

  constructor(readonly release: string) {
    this.folder = join(FIXTURES, release);
  }

  static all(): Fixture[] {
    return readdirSync(FIXTURES).map((release) => new Fixture(release));
  }

  get exists(): boolean {
    return existsSync(this.folder);
  }

  get manifest(): Manifest {
    return JSON.parse(this.read('manifest.jsonl')) as Manifest;
  }

  read(file: string): string {
    return readFileSync(join(this.folder, file), 'utf8');
  }

  lines<Line>(file: string): Line[] {
    const lines = this.read(file).trimEnd().split('\n');
    return lines.map((line) => JSON.parse(line) as Line);
  }
}

export const writeLines = (file: string, lines: unknown[]): void =>
  writeFileSync(file, lines.map((line) => `${JSON.stringify(line)}\n`).join(''));
