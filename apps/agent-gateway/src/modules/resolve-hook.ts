import { existsSync, readFileSync } from 'node:fs';
import type { InitializeHook, ResolveHook } from 'node:module';
import { fileURLToPath } from 'node:url';
import type { MessagePort } from 'node:worker_threads';
import { candidatesFor, isProjectFile } from './project-files.js';

// Node runs this module on its loader thread. See import-module.ts.

export interface HookData {
  /** What a specifier resolves to, if the project has no such package. */
  fallback: { specifier: string; url: string };
  /** Is told the path of each project file that is imported, or is missed. */
  port: MessagePort;
}

/** Node never forgets a module, so a file is loaded anew under another URL. What it imports inherits the mark. */
export const RELOAD_MARK = 'muster-reload';

const AMBIGUOUS_FILE = /^file:.*\.[jt]s(?:\?.*)?$/;
const MODULE_SYNTAX = /^\s*(?:import|export)[\s{*]/m;

let given: HookData | undefined;

export const initialize: InitializeHook<HookData> = (data) => {
  given = data;
};

export const resolve: ResolveHook = async (specifier, context, nextResolve) => {
  const { parentURL } = context;
  try {
    const resolved = await nextResolve(specifier, context);
    const mayBeModule = resolved.format !== 'module' && AMBIGUOUS_FILE.test(resolved.url);
    const format = mayBeModule && isLooseModule(new URL(resolved.url)) ? 'module' : resolved.format;
    return { ...resolved, format, url: followed(resolved.url, parentURL) };
  } catch (error) {
    if (specifier === given?.fallback.specifier) return nextResolve(given.fallback.url, context);
    if (specifier.startsWith('.') && parentURL?.startsWith('file:'))
      for (const path of candidatesFor(fileURLToPath(new URL(specifier, parentURL))))
        given?.port.postMessage(path);
    throw error;
  }
};

function followed(url: string, parentURL: string | undefined): string {
  if (!url.startsWith('file:') || !isProjectFile(fileURLToPath(url))) return url;
  given?.port.postMessage(fileURLToPath(url));
  const mark = parentURL && new URL(parentURL).searchParams.get(RELOAD_MARK);
  if (!mark) return url;
  const marked = new URL(url);
  marked.searchParams.set(RELOAD_MARK, mark);
  return marked.href;
}

/** Outside any project tsx would compile this to CommonJS, which has no top-level await. */
const isLooseModule = (file: URL): boolean =>
  !isInProject(new URL('.', file)) && MODULE_SYNTAX.test(readFileSync(file, 'utf8'));

function isInProject(folder: URL): boolean {
  const parent = new URL('..', folder);
  return existsSync(new URL('package.json', folder)) || (parent.href !== folder.href && isInProject(parent));
}
