import { AmqpBus } from '#bus';
import { sleep, systemClock as clock, systemRandom as random } from '#clock';
import { silentLogger as logger } from '#contracts';
import type { MusterClient } from '#sdk';
import type { Settings } from '#service';
import { Worker } from '#worker';
import { CliError } from '../errors.js';
import { AGENT, echoAgent, NAMESPACE, type Shape } from './chain.js';

const HEARD_WITHIN_MS = 10_000;
const ASK_EVERY_MS = 50;
const STOP_GRACE_MS = 1000;

/** Serves the echo agent from this process. Resolves once the coordinator has heard of it, to what stops it. */
export async function serveEcho(
  client: MusterClient,
  { amqpUrls: urls, tlsCaFile, instance, limits }: Settings<'gateway'>,
  shape: Shape,
): Promise<() => Promise<void>> {
  const bus = new AmqpBus({ urls, name: `muster bench ${instance}`, tlsCaFile, clock, random, logger });
  const agents = [echoAgent(shape)];
  const worker = new Worker({ bus, clock, random, logger, namespace: NAMESPACE, instance, limits, agents });
  const stop = (): Promise<void> => worker.stop(STOP_GRACE_MS).finally(() => bus.close());
  worker.start();
  try {
    for (const giveUpAt = clock.now() + HEARD_WITHIN_MS; clock.now() < giveUpAt;) {
      if ((await client.agent(AGENT)).instances.some((one) => one.instance === instance)) return stop;
      await sleep(clock, ASK_EVERY_MS);
    }
    const health = bus.health();
    const cause = health.ok
      ? "MUSTER_AMQP_URL must name the coordinator's own broker and vhost."
      : health.reason;
    throw new CliError('no-broker', `The coordinator has not heard from the echo agent. ${cause}`);
  } catch (error) {
    await stop();
    throw error;
  }
}
