import { join } from 'node:path';
import { type Bus, MemoryBroker } from '#bus';
import { systemClock } from '#clock';
import type { Logger } from '#contracts';
import {
  EmbeddedPostgres,
  MissingProgram,
  type PrivateServer,
  type RabbitNode,
  startRabbit,
  startRedis,
} from '#local';
import type { Settings } from '#service';
import { type Archive, MemoryStore, SqlArchive, type Store } from '#store';
import type { Lifetime } from './lifetime.js';

/** What the three services stand on: the URLs of servers, or their in-memory twins. */
export interface Backing {
  amqpUrls?: string[];
  redisUrl?: string;
  /** Of a private RabbitMQ. */
  rabbit?: RabbitNode;
  store?: Store;
  /** A connection for one service. */
  connect?: () => Promise<Bus>;
}

export function inMemory(life: Lifetime): Backing {
  const broker = new MemoryBroker(systemClock);
  const connect = () =>
    life.start(
      () => Promise.resolve(broker.connect()),
      (bus) => bus.close(),
    );
  return { store: new MemoryStore(systemClock), connect };
}

/** Starts a private server for each one that the settings don't name. */
export async function onServers(
  life: Lifetime,
  settings: Settings<'dev'>,
  dataFolder: string,
): Promise<Backing> {
  const launch = <Server extends PrivateServer>(
    start: (options: { dataDir: string }) => Promise<Server>,
    name: string,
  ): Promise<Server> =>
    life.start(
      () => start({ dataDir: join(dataFolder, name) }).catch(offerMemory),
      ({ stop }) => stop(),
    );
  // Redis first: it takes no time, and finds out whether the folder is in use.
  const redisUrl = settings.redisUrl ?? (await launch(startRedis, 'redis')).url;
  if (settings.amqpUrls) return { redisUrl, amqpUrls: settings.amqpUrls };
  const { url, node } = await launch(startRabbit, 'rabbitmq');
  return { redisUrl, amqpUrls: [url], rabbit: node };
}

function offerMemory(error: unknown): never {
  if (!(error instanceof MissingProgram)) throw error;
  throw new Error(`${error.message}\nTo try Muster with no servers, and keep nothing, add --memory.`);
}

/** One for all the services. Nothing is started until it is first needed. */
export const embeddedArchive = (life: Lifetime, dataFolder: string, logger: Logger): Promise<Archive> =>
  life.start(
    () => Promise.resolve(new SqlArchive(new EmbeddedPostgres(join(dataFolder, 'archive')), logger)),
    (archive) => archive.close(),
  );
