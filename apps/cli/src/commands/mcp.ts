import type { Define } from '../commands.js';
import { locate } from '../connect.js';
import type { GlobalOptions } from '../program.js';

export const define: Define = (command) =>
  command.action(async () => {
    const { relay } = await import('../mcp/relay.js');
    await relay(await locate(command.optsWithGlobals<GlobalOptions>()));
  });
