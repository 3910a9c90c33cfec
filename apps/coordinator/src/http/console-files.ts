import { readdir, readFile } from 'node:fs/promises';
import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { extname, join } from 'node:path';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { Refusal } from '#contracts';
import { PACKAGE_FOLDER } from '#service/package';
import { pathOf, sendProblem } from './problems.js';

const FOLDER = join(PACKAGE_FOLDER, 'dist/apps/console');
const CONSOLE_PATH = /^\/(icon\.svg|assets\/[\w.-]+)?$/;

const TYPES: Partial<Record<string, string>> = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.svg': 'image/svg+xml',
};

/** Nothing inline and nothing from elsewhere. With no trusted types, no string can become markup either. */
const POLICY = [
  "default-src 'none'",
  ...['script', 'style', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
  ...['base-uri', 'form-action', 'frame-ancestors', 'trusted-types'].map((name) => `${name} 'none'`),
  "require-trusted-types-for 'script'",
].join('; ');

interface File {
  plain: Buffer;
  packed: Buffer;
  headers: OutgoingHttpHeaders;
}

export const asksForConsole = ({ method, url = '' }: IncomingMessage): boolean =>
  (method === 'GET' || method === 'HEAD') && CONSOLE_PATH.test(pathOf(url));

/** The console's own files, which hold no secret and so need no token. They are read on the first request. */
export class ConsoleFiles {
  private files: Promise<Map<string, File>> | undefined;

  async send({ url = '', headers }: IncomingMessage, response: ServerResponse): Promise<void> {
    const files = await (this.files ??= readAll()).catch(() => (this.files = undefined));
    const file = files?.get(pathOf(url));
    if (!file) {
      const message = files
        ? 'The console has no such file.'
        : 'The console has not been built. Run: npm run build';
      sendProblem(response, new Refusal('not-found', message));
      return;
    }
    const isPacked = /\bgzip\b/.test(headers['accept-encoding'] ?? '');
    const body = isPacked ? file.packed : file.plain;
    response
      .writeHead(200, {
        ...file.headers,
        ...(isPacked && { 'content-encoding': 'gzip' }),
        'content-length': body.length,
      })
      .end(body);
  }
}

async function readAll(): Promise<Map<string, File>> {
  const names = (await readdir(FOLDER, { recursive: true })).filter((name) => TYPES[extname(name)]);
  return new Map(
    await Promise.all(
      names.map(async (name) => [name === 'index.html' ? '/' : `/${name}`, await read(name)] as const),
    ),
  );
}

async function read(name: string): Promise<File> {
  const plain = await readFile(join(FOLDER, name));
  const headers = {
    'content-type': TYPES[extname(name)],
    // An asset's name changes with its content.
    'cache-control': name.startsWith('assets') ? 'max-age=31536000, immutable' : 'no-cache',
    'content-security-policy': POLICY,
    'x-content-type-options': 'nosniff',
    'referrer-policy': 'no-referrer',
    vary: 'Accept-Encoding',
  };
  return { plain, packed: await promisify(gzip)(plain), headers };
}
