import { realpath } from 'node:fs/promises';
import { relative } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { forgetModules, importedFiles, isModule, isTestOrTypes, logStrayRejections } from '#agent-gateway';
import { filesIn, isFolder, isGatewayFile } from '#agent-gateway/folder';
import { systemClock, within } from '#clock';
import { formatDuration, messageOf } from '#contracts';
import type { MusterClient } from '#sdk';
import { reportError } from '../errors.js';
import { dim, green, stderr } from '../output/terminal.js';
import type { Lifetime } from './lifetime.js';
import { type Hosting, LiveAgents } from './live-agents.js';
import { applyProject, NOT_LOADED, type Project, readProject, removeDropped } from './project.js';
import { Saves, type Watched } from './saves.js';

export interface HostOptions extends Hosting {
  path: string | undefined;
  /** As it was read, and applied, at the start. */
  project: Project;
  client: MusterClient;
  isJson: boolean | undefined;
}

const LOAD_LIMIT_MS = 30_000;
const MAX_FILES_NAMED = 5;

/** Serves the project's agents, and from then on keeps the fleet in step with its files, until `life` ends. */
export async function hostProject(life: Lifetime, options: HostOptions): Promise<void> {
  const { path, project, logger } = options;
  logStrayRejections(logger);
  const agents = await life.start(
    () => Promise.resolve(new LiveAgents(options)),
    (started) => started.stop(),
  );
  await life.unlessSignalled(agents.serve(project.agents));
  if (path === undefined) return;

  process.on('uncaughtException', (error: unknown) => {
    const stack = error instanceof Error ? error.stack : undefined;
    logger.error(
      { reason: messageOf(error), stack },
      'An exception was thrown outside any task, and would end a gateway',
    );
  });
  const ended = new AbortController();
  void life.signalled.then(() => ended.abort());
  void new Reloader(path, agents, options).follow(ended.signal);
}

const isCode = (file: string): boolean => isModule(file) || isGatewayFile(file) || importedFiles.has(file);

async function watchedAt(path: string): Promise<Watched> {
  // Imports are known by their real paths. A folder that can't be listed counts as empty, and the reload says why.
  const root = await realpath(path).catch(() => path);
  const files = (await isFolder(root)) ? await filesIn(root).catch(() => []) : [root];
  const counts = (file: string): boolean =>
    isModule(file) ? !isTestOrTypes(file) : /\.(?:ya?ml|json)$/i.test(file);
  return { listed: files.filter(counts), imported: importedFiles };
}

/** Takes all of a save or none of it, so that a mistake leaves the last good version running. */
class Reloader {
  private project: Project;
  private isCodeStale: boolean;
  private hasFailed = false;

  constructor(
    private readonly path: string,
    private readonly agents: LiveAgents,
    private readonly options: HostOptions,
  ) {
    this.project = options.project;
    this.isCodeStale = this.project === NOT_LOADED;
  }

  async follow(signal: AbortSignal): Promise<void> {
    const { isJson = false } = this.options;
    const saves = new Saves(() => watchedAt(this.path), systemClock, performance.timeOrigin);
    for (let files = await saves.next(signal); files.length > 0; files = await saves.next(signal)) {
      this.isCodeStale ||= files.some(isCode);
      try {
        if (await this.reload()) announce(files, isJson);
        this.hasFailed = false;
      } catch (error) {
        if (signal.aborted) return;
        this.hasFailed = true;
        reportError(error, isJson);
        const running =
          this.project === NOT_LOADED ? 'Nothing is loaded yet.' : 'The last good version is still running.';
        if (!isJson) stderr.line(dim(`${running} Save again to retry.`));
      }
    }
  }

  /** Answers false if there was nothing to do, as when an agent has written to a JSON file of its own. */
  private async reload(): Promise<boolean> {
    const { client, settings } = this.options;
    if (this.isCodeStale) forgetModules();
    const reading = readProject(
      this.path,
      settings.limits,
      this.isCodeStale ? undefined : this.project.agents,
    );
    const late = () => new Error(`The modules did not load within ${formatDuration(LOAD_LIMIT_MS)}.`);
    const next = await within(systemClock, LOAD_LIMIT_MS, reading, late);
    if (!this.isCodeStale && !this.hasFailed && isDeepStrictEqual(next.files, this.project.files))
      return false;
    await applyProject(client, next);
    await removeDropped(client, this.project, next);
    this.project = next;
    await this.agents.serve(next.agents);
    this.isCodeStale = false;
    return true;
  }
}

function announce(files: string[], isJson: boolean): void {
  const names = files.map((file) => relative('.', file)).sort();
  const more = names.length > MAX_FILES_NAMED ? ` and ${names.length - MAX_FILES_NAMED} more` : '';
  if (isJson) stderr.jsonLine({ reloaded: names });
  else stderr.line(green('Reloaded '), names.slice(0, MAX_FILES_NAMED).join(', '), more);
}
