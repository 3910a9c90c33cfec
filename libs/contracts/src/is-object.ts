import type { JsonObject } from './json.js';

/** In a file that needs no Node, for the console. */
export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
