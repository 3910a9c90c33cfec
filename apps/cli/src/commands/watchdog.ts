import type { Define } from '../commands.js';
import { portOption } from '../options/common.js';
import { environmentFor } from '../serve.js';

export const define: Define = (command) =>
  command.addOption(portOption(7072)).action(async () => {
    const env = await environmentFor('watchdog', command);
    await (await import('#watchdog')).runWatchdog(env);
  });
