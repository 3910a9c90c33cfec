import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { createMcpHandler, WebStandardStreamableHTTPServerTransport } from '@modelcontextprotocol/server';
import { toolServer } from './mcp-tools.mjs';
import { eventStream, serve } from './web.fixture.js';

export const MCP_COMMAND = [process.execPath, resolve('test/hosts/mcp-stdio.mjs')];

/** What the stdio server has noted in this folder. */
export const notesIn = async (folder: string): Promise<any[]> =>
  (await readFile(join(folder, 'notes.jsonl'), 'utf8'))
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

/** The SDK's server: of 2026 at /mcp, and of 2025, with sessions, at /2025. At /drops it hangs up on a call. */
export async function mcpServer() {
  const notes: any[] = [];
  const tools = () => toolServer((note) => notes.push(note));
  const modern = createMcpHandler(tools);
  const sessions = new Map<string, WebStandardStreamableHTTPServerTransport>();
  const web = await serve(async ({ path, headers, body }, request) => {
    if (path === '/drops' && body?.method === 'tools/call') return eventStream([': Bye.']);
    if (path !== '/2025') return modern.fetch(request);
    if (body?.method === 'initialize') {
      const id = randomUUID();
      const transport = new WebStandardStreamableHTTPServerTransport({
        sessionIdGenerator: () => id,
        onsessionclosed: () => void sessions.delete(id),
      });
      sessions.set(id, transport);
      await tools().connect(transport);
      return transport.handleRequest(request);
    }
    return (
      sessions.get(headers['mcp-session-id'] ?? '')?.handleRequest(request) ??
      new Response('No session.', { status: 400 })
    );
  });
  return { ...web, notes, sessions };
}
