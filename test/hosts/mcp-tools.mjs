import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { McpServer } from '@modelcontextprotocol/server';
import { z } from 'zod';

const said = (text) => ({ content: [{ type: 'text', text }] });

/** Tools on the official SDK. `note` hears of each call, and of each cancel. */
export function toolServer(note) {
  const server = new McpServer({ name: 'tools', version: '1.0.0' });
  const tool = (name, shape, run) =>
    server.registerTool(
      name,
      {
        description: `Does ${name}.`,
        inputSchema: z.looseObject(shape),
        annotations: { readOnlyHint: name === 'add' },
      },
      (args, { mcpReq }) => {
        note({ tool: name, args, meta: mcpReq._meta });
        return run(args, mcpReq);
      },
    );

  tool('add', { a: z.number(), b: z.number() }, async ({ a, b }, { notify, _meta }) => {
    const params = { progressToken: _meta.progressToken, progress: 1, total: 2, message: 'Adding' };
    await notify({ method: 'notifications/progress', params });
    return {
      ...said(`${a + b}`),
      structuredContent: { sum: a + b },
      _meta: { 'muster/usage': { costUsd: 0.25 } },
    };
  });
  tool('reply', {}, (result) => ({ content: [], ...result }));
  tool('letters', {}, ({ count }) => said('x'.repeat(count)));
  tool('env', {}, () => said(JSON.stringify(process.env)));
  tool('crash', {}, () => {
    process.stderr.write(`Lost ${process.env.TOOL_KEY}`, () => process.exit(3));
    return new Promise(() => undefined);
  });
  tool('relay', {}, async ({ hangs, spawns, seen = [] }, { signal, _meta }) => {
    if (spawns) note({ child: spawn('sleep', ['600'], { stdio: 'ignore' }).pid, meta: _meta });
    if (hangs) await once(signal, 'abort').then(() => note({ isCanceled: true, meta: _meta }));
    return {
      content: [],
      structuredContent: { seen: [...seen, { by: 'mcp', traceparent: _meta.traceparent }] },
    };
  });
  return server;
}
