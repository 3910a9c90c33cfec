import Module, { createRequire } from 'node:module';
import { dirname, isAbsolute, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { MessageChannel } from 'node:worker_threads';
import { candidatesFor, isProjectFile } from './project-files.js';
import { type HookData, RELOAD_MARK } from './resolve-hook.js';

const PACKAGE = 'muster-bus';

interface CommonJsLoader {
  _resolveFilename: (request: string, parent?: { filename?: string }, ...rest: unknown[]) => string;
}

const require = createRequire(import.meta.url);
const imported = new Set<string>();
let loadersReady: Promise<void> | undefined;
let reloads = 0;

/** The project's files that modules have imported so far, at any depth, and those that they looked for in vain. */
export const importedFiles: ReadonlySet<string> = imported;

/** From now on `importModule` evaluates each of the project's files anew. Code that is running keeps what it has. */
export function forgetModules(): void {
  reloads += 1;
  for (const file of imported) Reflect.deleteProperty(require.cache, file);
}

/**
 * Imports TypeScript or JavaScript, of either module system. Where the file's project has no `muster-bus` of its
 * own, it gets this one. The loaders stay for the life of the process, since an agent may import more later.
 */
export async function importModule(file: string): Promise<Record<string, unknown>> {
  await (loadersReady ??= registerLoaders());
  const mark = reloads > 0 ? `?${RELOAD_MARK}=${reloads}` : '';
  return (await import(pathToFileURL(file).href + mark)) as Record<string, unknown>;
}

async function registerLoaders(): Promise<void> {
  const sdkFile = require.resolve('#sdk');
  const [esm, commonJs] = await Promise.all([import('tsx/esm/api'), import('tsx/cjs/api')]);
  esm.register();
  commonJs.register();

  const { port1: reports, port2: port } = new MessageChannel();
  reports.on('message', (file: string) => imported.add(file)).unref();
  const data: HookData = { fallback: { specifier: PACKAGE, url: pathToFileURL(sdkFile).href }, port };
  Module.register('./resolve-hook.js', import.meta.url, { data, transferList: [port] });

  // Node 20 has no public hook for `require`.
  const loader = Module as unknown as CommonJsLoader;
  const resolveFilename = loader._resolveFilename.bind(loader);
  loader._resolveFilename = (request, parent, ...rest) => {
    try {
      const file = resolveFilename(request, parent, ...rest);
      if (isAbsolute(file) && isProjectFile(file)) imported.add(file);
      return file;
    } catch (error) {
      if (request === PACKAGE) return sdkFile;
      const missed =
        request.startsWith('.') && parent?.filename && resolve(dirname(parent.filename), request);
      if (missed && isProjectFile(missed)) for (const file of candidatesFor(missed)) imported.add(file);
      throw error;
    }
  };
}
