import type { Define } from '../commands.js';
import { defineLeaks } from './audit-leaks.js';
import { defineRoutes } from './audit-routes.js';
import { defineTools } from './audit-tools.js';

export const define: Define = (command) => {
  defineRoutes(command);
  defineLeaks(command);
  defineTools(command);
};
