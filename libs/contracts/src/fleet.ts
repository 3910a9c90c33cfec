import type { Failure } from './errors.js';
import type { WorldModel } from './wire.js';

export type BreakerState = 'closed' | 'open' | 'half-open';

/** What keeps a gate's next task in. */
export type GateBlock = 'ceiling' | 'key-ceiling' | 'capacity' | 'rate' | 'retry-budget' | 'breaker' | 'held';

export interface InstanceView {
  instance: string;
  build?: string;
  slots?: number;
  /** Whether it can take tasks that have an affinity. Absent if it never does. */
  affinity?: boolean;
  worldModel?: WorldModel;
  seenAt: string;
  /** Set when its clock is too far from the fleet's: above 0 if it is ahead. */
  skewMs?: number;
}

export interface AgentView {
  name: string;
  description?: string;
  ceiling: number;
  inFlight: number;
  waiting: number;
  blockedBy?: GateBlock;
  breaker: BreakerState;
  retiredBuilds?: string[];
  /** By itself, or with its namespace. */
  frozen?: true;
  boundary?: string;
  /** The broker user from which alone its replies count. */
  identity?: string;
  /** Its queue's name, the user that Muster would make for it, and its vhost's URLs. Not in lists, nor in memory. */
  broker?: { queue: string; user: string; urls: string[] };
  /** Absent while the broker can't be asked, or the queue is missing. */
  queue?: { ready: number; consumers: number };
  instances: InstanceView[];
}

/** The least that can be serving an agent. A plain consumer says no hello, and a busy instance may not be consuming. */
export const instanceCount = ({ instances, queue }: Pick<AgentView, 'instances' | 'queue'>): number =>
  Math.max(instances.length, queue?.consumers ?? 0);

export interface BoundaryView {
  name: string;
  agents: string[];
  policy: 'hold' | 'shed' | 'escalate';
  state: 'clear' | 'holding' | 'shedding' | 'escalated';
  /** Its agents whose breakers are not closed. */
  tripped: string[];
}

export interface IncidentView {
  id: string;
  state: 'open' | 'closed';
  openedAt: string;
  closedAt?: string;
  firstCause: { agent: string; code: string; run?: string };
  /** Agents that failed, in the order in which they joined. */
  agents: string[];
  /** Agents downstream of them that lost work. */
  affectedAgents: string[];
  boundary?: string;
  boundaryBreach: boolean;
  failures: number;
}

export interface ScheduleView {
  name: string;
  cron: string;
  timezone: string;
  overlap: string;
  paused: boolean;
  nextAt?: string;
  openRuns: string[];
  /** The latest firings, newest first. */
  recent: { at: string; run?: string; skipped?: string }[];
}

export interface ParkedView {
  /** Its body is masked, unless it is revealed. */
  sensitive?: true;
  id: string;
  kind: 'reply' | 'task' | 'command' | 'webhook';
  parkedAt: string;
  error: Failure;
  bytes: number;
  /** Only when one is inspected. Tokens are masked. */
  body?: string;
}

export interface FleetStatus {
  openRuns: number;
  maxOpenRuns: number;
  bytes: number;
  maxBytes: number;
  slots: number;
  waiting: number;
  timers: number;
  leases: number;
  outbox: number;
  reviews: number;
  /** Those that stand. */
  freezes: number;
  /** Whether one of them is the namespace's. */
  frozen: boolean;
  /** Of the whole fleet, so only for a caller that reaches all namespaces. */
  parked?: number | undefined;
}

/** One thing that the doctor checked. */
export interface DoctorFinding {
  check: string;
  /** `fail` means that a promise doesn't hold, and `warn` that it may not, or that work stands still. */
  status: 'ok' | 'warn' | 'fail';
  found: string;
  /** How to mend it. */
  remedy?: string;
}
