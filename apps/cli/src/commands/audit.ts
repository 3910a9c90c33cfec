import type { Define } from '../commands.js';
import { defineRoutes } from './audit-routes.js';

export const define: Define = (command) => {
  defineRoutes(command);
};
