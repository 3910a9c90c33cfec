import { createInterface } from 'node:readline';

// Like some servers of the 2025 revisions, it exits unless it is first asked to initialize. It also logs to stdout.
const RESULTS = {
  initialize: {
    protocolVersion: '2025-06-18',
    capabilities: { tools: {} },
    serverInfo: { name: 'old', version: '1' },
  },
  'tools/list': { tools: [{ name: 'greet', inputSchema: { type: 'object' } }] },
  'tools/call': { content: [{ type: 'text', text: 'Hello.' }] },
};

console.log('Starting\n{"level":"info"}');
for await (const line of createInterface(process.stdin)) {
  const { id, method } = JSON.parse(line);
  if (id === undefined) continue;
  if (!RESULTS[method]) process.exit(1);
  console.log(JSON.stringify({ jsonrpc: '2.0', id, result: RESULTS[method] }));
}
