import type { RouteRule } from './route-rules.js';

/** A door only needs a role in the namespace. What is asked through it is held to the API's rule for the same thing. */
const DOOR: RouteRule = { role: 'any' };

/** The routes of A2A and MCP, and what they can do that the API has no route for. */
export const PROTOCOL_RULES: Record<string, RouteRule | undefined> = {
  'GET /.well-known/agent-card.json': { role: 'open' },
  'GET /a2a/:skill/.well-known/agent-card.json': { role: 'open' },
  'POST /a2a': DOOR,
  'POST /a2a/:skill': DOOR,
  'POST /mcp': DOOR,
  'GET /mcp': DOOR,
  'DELETE /mcp': DOOR,
  CreateTaskPushNotificationConfig: { role: 'operator', own: 'run', action: 'register-push' },
  DeleteTaskPushNotificationConfig: { role: 'operator', own: 'run', action: 'remove-push' },
};
