import { AGENT_CARD_PATH, type AgentCard } from '@a2a-js/sdk';
import {
  type Client,
  ClientFactory,
  DefaultAgentCardResolver,
  JsonRpcTransportFactory,
  RestTransportFactory,
} from '@a2a-js/sdk/client';
import { isObject, TaskError } from '#contracts';
import type { Task } from '#sdk';
import type { Endpoint } from '../http/endpoint.js';

/** A task repeats its input in its history, and a stream has many events. */
const OVERHEAD = 4;
/** The REST binding says with these that a task is unknown or a request wrong, which is for the SDK to read. */
const isAboutProtocol = (status: number): boolean => status === 400 || status === 404;

const unusable = (why: string): TaskError =>
  new TaskError(`The agent's card ${why}`, { code: 'unusable-card', retryable: false });

function cardUrlOf({ url }: Endpoint): URL {
  if (url.pathname.endsWith('.json')) return url;
  const card = new URL(url);
  card.pathname = `${url.pathname.replace(/\/$/, '')}/${AGENT_CARD_PATH.replace(/^\//, '')}`;
  return card;
}

/** Reads the card, and gives a client for the first of its interfaces that the gateway's file allows. */
export async function discover(endpoint: Endpoint, task: Task): Promise<{ card: AgentCard; client: Client }> {
  const legacyCompat = { enabled: true };
  const fetchCard = endpoint.fetchFor(task);
  const cardResolver = new DefaultAgentCardResolver({
    legacyCompat,
    fetchImpl: (url, init) => fetchCard(url, { ...init, signal: task.signal }),
  });
  const found: unknown = await cardResolver.resolve(cardUrlOf(endpoint).href, '');
  if (!isObject(found) || !Array.isArray(found.supportedInterfaces)) throw unusable('lists no interfaces.');
  const card = found as unknown as AgentCard;

  const spoken = card.supportedInterfaces.filter(({ protocolBinding }) =>
    /^(?:JSONRPC|HTTP\+JSON)$/i.test(protocolBinding),
  );
  if (!spoken[0]) throw unusable('offers neither JSONRPC nor HTTP+JSON.');
  const supportedInterfaces = spoken.filter(({ url }) => endpoint.allows(url));
  if (supportedInterfaces.length === 0)
    throw unusable(`points to another origin, ${spoken[0].url}. If you trust it, list it under "origins".`);

  const options = {
    legacyCompat,
    fetchImpl: endpoint.fetchFor(task, { overhead: OVERHEAD, passes: isAboutProtocol }),
  };
  // oxlint-disable-next-line typescript/no-unsafe-class-instance-assignment -- The SDK declares its plain options as classes, and doesn't export them.
  const transports = [new JsonRpcTransportFactory(options), new RestTransportFactory(options)];
  const client = await new ClientFactory({ transports }).createFromAgentCard({
    ...card,
    supportedInterfaces,
  });
  return { card, client };
}
