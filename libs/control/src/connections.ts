import { AmqpBus, type Bus, RoutingBus, vhostIn } from '#bus';
import { systemClock as clock, systemRandom as random } from '#clock';
import { type Logger, quoted } from '#contracts';
import { type Archive, RedisStore, type Store } from '#store';

export interface Connections {
  logger: Logger;
  /** In place of a connection to `settings.redisUrl`. It stays yours to close. */
  store?: Store;
  /** In place of a connection to `settings.amqpUrls`. It stays yours to close. */
  bus?: Bus;
  /** In place of a connection to `settings.archiveUrl`. It stays yours to close. */
  archive?: Archive | undefined;
}

export interface Wanted extends Connections {
  settings: {
    instance: string;
    redisUrl?: string;
    redisReplicas?: number;
    amqpUrls?: string[];
    namespaceAmqpUrls?: ReadonlyMap<string, string[]>;
    tlsCaFile?: string;
  };
}

/** Opens what a service was not given. `release` closes only that. */
export async function connect(
  service: string,
  wanted: Wanted,
): Promise<{ store: Store; bus: Bus; release: () => Promise<void> }> {
  const store = wanted.store ?? openStore(service, wanted);
  const releaseStore = async (): Promise<void> => (wanted.store ? undefined : store.close());
  try {
    const bus = wanted.bus ?? openBus(service, wanted);
    return { store, bus, release: wanted.bus ? releaseStore : () => bus.close().finally(releaseStore) };
  } catch (error) {
    await releaseStore();
    throw error;
  }
}

function openStore(service: string, { settings, logger }: Wanted): Store {
  const { redisUrl: url, redisReplicas: replicas } = settings;
  if (!url) throw new Error(`The ${service} needs MUSTER_REDIS_URL, or a store.`);
  // One setting serves both connections, and it may be meant for the broker alone.
  const tlsCaFile = url.startsWith('rediss') ? settings.tlsCaFile : undefined;
  return new RedisStore({ url, replicas, tlsCaFile, clock, logger });
}

function openBus(service: string, { settings, logger }: Wanted): Bus {
  const { amqpUrls, namespaceAmqpUrls, instance, tlsCaFile } = settings;
  if (!amqpUrls) throw new Error(`The ${service} needs MUSTER_AMQP_URL, or a bus.`);
  const open = (urls: string[]): Bus =>
    new AmqpBus({ urls, name: `muster ${service} ${instance}`, tlsCaFile, clock, random, logger });
  if (!namespaceAmqpUrls) return open(amqpUrls);
  assertApart(amqpUrls, namespaceAmqpUrls);
  const own = new Map([...namespaceAmqpUrls].map(([namespace, urls]) => [namespace, open(urls)]));
  return new RoutingBus(open(amqpUrls), own, clock);
}

/**
 * Two connections to one vhost would take each other's replies, and refuse them. Only names are compared, since
 * two hosts may well be one broker.
 */
function assertApart(sharedUrls: string[], own: ReadonlyMap<string, string[]>): void {
  const holders = new Map(sharedUrls.map((url) => [vhostIn(url), 'MUSTER_AMQP_URL']));
  for (const [namespace, urls] of own) {
    const [vhost = '', other] = new Set(urls.map(vhostIn));
    const gives = `MUSTER_NAMESPACE_AMQP_URLS gives ${namespace} the vhost ${quoted(vhost)}`;
    if (other !== undefined) throw new Error(`${gives}, and also ${quoted(other)}. It can have only one.`);
    const holder = holders.get(vhost);
    if (holder) throw new Error(`${gives}, which ${holder} has too. Each vhost needs a name of its own.`);
    holders.set(vhost, namespace);
  }
}
