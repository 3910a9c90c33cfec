import { mkdir, readdir, readFile, rm, stat } from 'node:fs/promises';
import { connect } from 'node:net';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import type { RabbitNode } from '#local';
import { DEFAULT_DATA_FOLDER, writeSecret } from './data-folder.js';

/**
 * How other commands find a running `muster dev`. It leaves a record in the user's state folder, and another with
 * its data, which serves where the two commands see different homes.
 */
export interface DevRecord {
  pid: number;
  startedAtMs: number;
  url: string;
  token: string;
  namespace: string;
  /** Absent with `--memory`. */
  amqpUrls?: string[] | undefined;
  /** Its private RabbitMQ, if it has one. */
  rabbit?: RabbitNode | undefined;
  /** Its working folder. */
  folder: string;
}

const RECORD_FILE = 'dev.json';
const CONNECT_LIMIT_MS = 1000;

const stateFolder = (env: NodeJS.ProcessEnv): string =>
  resolve(env.XDG_STATE_HOME || join(homedir(), '.local', 'state'), 'muster', 'dev');

async function stateFiles(env: NodeJS.ProcessEnv): Promise<string[]> {
  const names = await readdir(stateFolder(env)).catch(() => []);
  return names.filter((name) => name.endsWith('.json')).map((name) => join(stateFolder(env), name));
}

/** Gives the function that takes the record back, or undefined if it could be left nowhere. */
export async function leaveRecord(record: DevRecord, env: NodeJS.ProcessEnv, dataFolder: string | undefined) {
  const files = [join(stateFolder(env), `${record.pid}.json`)];
  if (dataFolder !== undefined) files.push(join(dataFolder, RECORD_FILE));
  const results = await Promise.allSettled(
    files.map(async (file) => {
      await mkdir(dirname(file), { recursive: true, mode: 0o700 });
      await writeSecret(file, JSON.stringify(record));
    }),
  );
  for (const file of await stateFiles(env)) {
    const other = await readRecord(file);
    if (other && !isAlive(other.pid)) await rm(file, { force: true });
  }
  const written = files.filter((_, at) => results[at]?.status === 'fulfilled');
  if (written.length === 0) return undefined;
  return () => Promise.all(written.map((file) => rm(file, { force: true })));
}

/** This user's. A record counts only while its process lives and its port answers. */
export async function runningDevs(env: NodeJS.ProcessEnv, folder: string): Promise<DevRecord[]> {
  const nearby = upwardsFrom(folder).map((one) => join(one, DEFAULT_DATA_FOLDER, RECORD_FILE));
  const records = await Promise.all([...(await stateFiles(env)), ...nearby].map(readRecord));
  const alive = records.filter((one) => one !== undefined).filter(({ pid }) => isAlive(pid));
  // A dead one's pid may have been given out again. Of two that claim a port, the newer has it.
  const byUrl = new Map(alive.sort((a, b) => a.startedAtMs - b.startedAtMs).map((one) => [one.url, one]));
  const answers = await Promise.all([...byUrl.keys()].map(isListening));
  return [...byUrl.values()].filter((_, at) => answers[at]);
}

/** The one that was started in this folder or nearest above it, or else the only one. Undefined for a tie. */
export function nearestOf(devs: DevRecord[], folder: string): DevRecord | undefined {
  const groups = upwardsFrom(folder).map((one) => devs.filter((dev) => dev.folder === one));
  const nearest = groups.find((group) => group.length > 0) ?? devs;
  return nearest.length === 1 ? nearest[0] : undefined;
}

const upwardsFrom = (folder: string): string[] =>
  dirname(folder) === folder ? [folder] : [folder, ...upwardsFrom(dirname(folder))];

async function readRecord(file: string): Promise<DevRecord | undefined> {
  try {
    // Anyone can leave a file in a shared folder such as /tmp.
    if (process.getuid && (await stat(file)).uid !== process.getuid()) return undefined;
    const record = JSON.parse(await readFile(file, 'utf8')) as DevRecord;
    return record.pid > 0 && URL.canParse(record.url) ? record : undefined;
  } catch {
    return undefined;
  }
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

function isListening(url: string): Promise<boolean> {
  const { hostname, port } = new URL(url);
  const host = hostname.replace(/^\[|\]$/g, '');
  return new Promise((resolve) => {
    const socket = connect({ host, port: Number(port || 80), timeout: CONNECT_LIMIT_MS });
    const answer = (isOpen: boolean) => () => {
      socket.destroy();
      resolve(isOpen);
    };
    socket.on('connect', answer(true)).on('error', answer(false)).on('timeout', answer(false));
  });
}

export function devAt(url: string, devs: DevRecord[]): DevRecord | undefined {
  const origin = URL.canParse(url) && new URL(url).origin.replace('//localhost:', '//127.0.0.1:');
  return devs.find((dev) => new URL(dev.url).origin === origin);
}
