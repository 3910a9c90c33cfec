import type { Limits } from '#contracts';
import type { Keys } from '#definitions';
import type { Task } from '#sdk';
import type { Variables } from './variables.js';

/** What a host is given, besides its document. */
export interface Site {
  /** The agent's. */
  name: string;
  /** That of the gateway file. Relative paths start here. */
  folder: string;
  limits: Limits;
  variables: Variables;
}

export interface Hosted {
  run: (input: unknown, task: Task) => Promise<unknown>;
  /** Whether its agent is told of the task, and not just given the input. */
  tellsTask?: boolean;
  /** The model behind it, if any. */
  model?: string;
  /** Files that it runs by itself, and that the gateway must therefore not import as modules. */
  ownFiles?: string[];
}

/**
 * Reads the keys of one kind of document, and gives the handler that they describe. It must start nothing: if any
 * document has a mistake, no handler is used.
 */
export type Host = (keys: Keys, site: Site) => Hosted;
