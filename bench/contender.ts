import type { Site } from './site.js';
import type { Payload } from './work.js';

export interface Contender<Running extends Session = Session> {
  name: string;
  /** How it is set up, for the report. */
  about: string;
  /** For one that takes part only in `chains`, `lone` and `latency`: the runs that it is given at once. */
  fewRunsOpen?: number;
  /** What the others do to these servers meanwhile is not its cost. */
  unusedServers?: ('Redis' | 'RabbitMQ')[];
  /** Installs what it needs, and gives the versions. If this throws, the contender is skipped. */
  prepare?(): Promise<Record<string, string>>;
  start(site: Site): Promise<Running>;
}

/** A contender with its processes up. Each run resolves with its output, once that is stored. */
export interface Session {
  /** Its processes, by role. */
  pids: Record<string, number>;
  chain(input: Payload): Promise<unknown>;
  lone(input: Payload): Promise<unknown>;
  /** One run with a step for each item, all at once. The outputs come in order. */
  fanOut?(kind: StepKind, items: Payload[]): Promise<unknown>;
  stop(): Promise<void>;
}

export type StepKind = 'step' | 'slow';
