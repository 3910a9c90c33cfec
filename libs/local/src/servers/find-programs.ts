import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { type Clock, systemClock } from '#clock';
import { messageOf } from '#contracts';
import { withLock } from './folder-lock.js';
import { installFromApt, installFromConda, isInstalled } from './install.js';
import {
  findExecutable,
  type Package,
  RABBIT,
  type RabbitProgram,
  REDIS,
  type RedisProgram,
} from './programs.js';

export interface FindOptions {
  /** Gives `MUSTER_SERVERS_PATH`, `PATH` and `XDG_CACHE_HOME`. Default: this process's. */
  env?: NodeJS.ProcessEnv;
  /** Searched after `PATH`. Default: Debian's places. */
  systemBins?: string[];
  /** Told of an install before it begins, since it takes a while. Default: a line on stderr. */
  announce?: (message: string) => void;
  clock?: Clock;
}

/** It is not installed, and could not be. */
export class MissingProgram extends Error {}

export const findProgram = <Program extends { version: string }>(
  wanted: Package<Program>,
  options?: FindOptions,
): Promise<Program> => new Search(wanted, options).run();

export const findRedis = (options?: FindOptions): Promise<RedisProgram> => findProgram(REDIS, options);
export const findRabbit = (options?: FindOptions): Promise<RabbitProgram> => findProgram(RABBIT, options);

export async function findPrograms(
  options?: FindOptions,
): Promise<{ redis: RedisProgram; rabbit: RabbitProgram }> {
  return { redis: await findRedis(options), rabbit: await findRabbit(options) };
}

const DEBIAN_BINS = ['/usr/bin', '/usr/sbin'];

const folders = (path = ''): string[] => path.split(delimiter).filter(Boolean);
const isOlder = (version: string, than: string): boolean =>
  version.localeCompare(than, 'en', { numeric: true }) < 0;

/**
 * Takes the first of: what is installed, what an earlier search put in the cache, conda-forge's build, and for
 * root, Debian's. `MUSTER_SERVERS_PATH` names the only folders to look in, and then nothing is installed.
 */
class Search<Program extends { version: string }> {
  private readonly env: NodeJS.ProcessEnv;
  private readonly bins: string[];
  private readonly cache: string;
  private readonly prefix: string;
  /** Why each thing that was tried didn't serve. */
  private readonly setbacks = new Set<string>();

  constructor(
    private readonly wanted: Package<Program>,
    private readonly options: FindOptions = {},
  ) {
    this.env = options.env ?? process.env;
    this.bins = [...folders(this.env.PATH), ...(options.systemBins ?? DEBIAN_BINS)];
    this.cache = resolve(this.env.XDG_CACHE_HOME || join(this.env.HOME || homedir(), '.cache'), 'muster');
    this.prefix = join(this.cache, `${wanted.name}-${wanted.condaVersion ?? ''}`);
  }

  async run(): Promise<Program> {
    const { title, name, oldestVersion, homebrewName } = this.wanted;
    const chosen = folders(this.env.MUSTER_SERVERS_PATH);
    const program = await (chosen.length > 0 ? this.lookIn(chosen) : this.findOrInstall());
    if (program) return program;
    const advice =
      chosen.length > 0
        ? [`MUSTER_SERVERS_PATH (${chosen.join(delimiter)}) has no ${title} ${oldestVersion} or later.`]
        : [
            `Found no ${title} ${oldestVersion} or later. Install it in one of these ways:`,
            `  sudo apt-get install ${name}`,
            `  brew install ${homebrewName}`,
            "  or put micromamba on PATH, and Muster will fetch conda-forge's build by itself.",
          ];
    throw new MissingProgram([...advice, ...this.setbacks].join('\n'));
  }

  private async findOrInstall(): Promise<Program | undefined> {
    // Whoever had the lock before may have installed it.
    const install = async () => (await this.find()) ?? (await this.fromConda()) ?? this.fromApt();
    const clock = this.options.clock ?? systemClock;
    return (await this.find()) ?? this.attempt(() => withLock(clock, this.cache, install));
  }

  private async find(): Promise<Program | undefined> {
    const cached = isInstalled(this.prefix) ? [join(this.prefix, 'bin')] : [];
    return (await this.lookIn(this.bins)) ?? this.lookIn(cached);
  }

  private async lookIn(bins: string[]): Promise<Program | undefined> {
    for (const bin of bins) {
      const program = await this.wanted.locate(bin, bins);
      if (!program) continue;
      if (!isOlder(program.version, this.wanted.oldestVersion)) return program;
      this.setbacks.add(`${this.wanted.title} ${program.version} in ${bin} is too old.`);
    }
    return undefined;
  }

  private async fromConda(): Promise<Program | undefined> {
    const micromamba = findExecutable('micromamba', this.bins);
    const { title, name, condaVersion } = this.wanted;
    if (!micromamba || condaVersion === undefined) return undefined;
    const { condaPackages = [`${name}=${condaVersion}`] } = this.wanted;
    this.announce(`Installing ${title} ${condaVersion} from conda-forge into ${this.prefix}`);
    await this.attempt(() => installFromConda(micromamba, condaPackages, this.prefix, this.env));
    return this.find();
  }

  private async fromApt(): Promise<Program | undefined> {
    const { title, name } = this.wanted;
    const aptGet = findExecutable('apt-get', this.bins);
    // One that is installed but too old may be in use as the system's service.
    if (!aptGet || process.getuid?.() !== 0 || findExecutable(name, this.bins)) return undefined;
    this.announce(`Installing ${title} with apt-get, without starting its service`);
    await this.attempt(() => installFromApt(aptGet, name, join(this.cache, `${name}.log`), this.env));
    return this.find();
  }

  private async attempt<T>(work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      this.setbacks.add(messageOf(error));
      return undefined;
    }
  }

  private announce(message: string): void {
    if (this.options.announce) this.options.announce(message);
    else process.stderr.write(`${message}\n`);
  }
}
