import { appendFileSync } from 'node:fs';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { toolServer } from './mcp-tools.mjs';

serveStdio(() => toolServer((note) => appendFileSync('notes.jsonl', `${JSON.stringify(note)}\n`)));
