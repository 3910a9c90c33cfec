import type { Health, Logger } from '#contracts';
import type { MusterClient } from '../client/index.js';
import type { Agent } from '../define-agent.js';

export interface WorkerOptions {
  agents: readonly Agent[];
  /**
   * One URL, or several with commas between.
   * @default `MUSTER_AMQP_URL`
   */
  amqpUrl?: string;
  /** @default `MUSTER_NAMESPACE`, or 'default' */
  namespace?: string;
  /**
   * Names this worker in receipts. No two that run at once may share one.
   * @default `MUSTER_INSTANCE`, or the host's name and a random suffix
   */
  instance?: string;
  /**
   * For agents that name no build of their own.
   * @default `MUSTER_BUILD`
   */
  build?: string;
  /**
   * How long `stop` lets running tasks finish, such as `10s`.
   * @default `MUSTER_SHUTDOWN_GRACE`, or '30s'
   */
  shutdownGrace?: string;
  /**
   * Through this client, the worker first applies each agent that the fleet doesn't know, with its contract. The
   * client's token must be allowed to, and its namespace must be the worker's.
   * @default Nothing is applied, and an agent waits for its queue.
   */
  applyWith?: MusterClient;
  /**
   * Takes `(fields, message)`, as pino does.
   * @default JSON lines on stderr, from `MUSTER_LOG_LEVEL` up
   */
  logger?: Logger;
}

export interface AgentWorker {
  /** Ok only while every agent's queue is being consumed. */
  health(): Health;
  /**
   * Resolves once `health` is ok. Rejects with the reason if the time is up first, though the worker keeps trying.
   * @param withinMs 30,000 by default.
   */
  ready(withinMs?: number): Promise<void>;
  /** Takes nothing new, lets running tasks finish within the grace period, and hands back the rest at no cost. */
  stop(): Promise<void>;
}

/**
 * Serves agents from this process, with no gateway. It needs RabbitMQ only, opens no port, and leaves signals to you.
 * It doesn't wait for the broker, and reconnects for as long as it runs.
 *
 * @example
 * const worker = await startWorker({ agents: [summarise] });
 * process.once('SIGTERM', () => worker.stop());
 *
 * @throws If a setting or an agent is invalid, or `applyWith` is refused.
 */
export async function startWorker(options: WorkerOptions): Promise<AgentWorker> {
  const { serve } = await import('./serve.js');
  return serve(options);
}
