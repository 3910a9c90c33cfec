import { isIP } from 'node:net';
import { type Form, secret } from './forms.js';

const HOST_AND_PORT = /^(?:[\w.-]+|\[[\da-f:.]+\])(?::(\d{1,5}))?$/i;
const REDIS_URL = /^rediss?(?:\+(sentinel|cluster))?:\/\/(?:([^/?#:]*:[^/?#]*)@)?([^/?#@]+)(\/[^?#@]*)?$/;
/** A database's number; for Sentinel, the primary's name before it. A cluster has only database 0. */
const REDIS_PATHS = { single: /^(\/\d{0,5})?$/, sentinel: /^\/[^/]+(\/\d{0,5})?$/, cluster: /^(\/0?)?$/ };
/** Apart from the URL, where it would be masked as a password. */
const ESCAPING = 'with any USER:PASSWORD@ before the host, and / ? # % in a password percent-encoded';

export const amqpUrls: Form<string[]> = secret({
  expected: `one or more amqp:// or amqps:// URLs, separated by commas, ${ESCAPING}`,
  parse(text) {
    // A comma may also be part of a password.
    const urls = text.split(/,(?=\s*\w+:\/\/)/).map((url) => url.trim());
    return urls.every((url) => parseUrl(url, ['amqp:', 'amqps:'])) ? urls : undefined;
  },
});

export const redisUrl: Form<string> = secret({
  expected:
    'redis://HOST, redis+sentinel://HOST,HOST/PRIMARY or redis+cluster://HOST,HOST (rediss for TLS), ' +
    ESCAPING,
  parse(text) {
    const [, mode = 'single', credentials = '', hostList = '', path = ''] = REDIS_URL.exec(text) ?? [];
    const hosts = hostList.split(',');
    const isValid =
      hosts.every(isHost) &&
      (mode !== 'single' || hosts.length === 1) &&
      REDIS_PATHS[mode as keyof typeof REDIS_PATHS].test(path) &&
      isDecodable(credentials + path);
    return isValid ? text : undefined;
  },
});

export const postgresUrl: Form<string> = secret({
  expected: `postgres://HOST/DATABASE, ${ESCAPING}`,
  parse: (text) => (parseUrl(text, ['postgres:', 'postgresql:']) ? text : undefined),
});

export const httpUrl: Form<string> = secret({
  expected: 'an http:// or https:// URL',
  parse: (text) => parseUrl(text, ['http:', 'https:'])?.href.replace(/\/$/, ''),
});

export const origins: Form<string[]> = secret({
  expected:
    'origins with no path such as https://hooks.example.com or https://*.example.com, ranges such as 10.0.0.0/8, or loopback, separated by commas',
  parse(text) {
    const entries = text.split(',').filter((entry) => entry.trim() !== '');
    const parsed = entries.flatMap((entry) => allowance(entry.trim()) ?? []);
    return parsed.length === entries.length ? parsed : undefined;
  },
});

export const pageOrigins: Form<string[]> = {
  expected: 'origins with no path and no wildcard, such as https://app.example.com, separated by commas',
  parse(text) {
    const parsed = origins.parse(text);
    return parsed?.every((origin) => /^https?:\/\/[^*]+$/.test(origin)) ? parsed : undefined;
  },
};

function allowance(entry: string): string | undefined {
  const [, network = '', bits] = /^([\da-f.:]+)\/(\d{1,3})$/i.exec(entry) ?? [];
  if (entry === 'loopback' || (isIP(network) && Number(bits) <= (isIP(network) === 4 ? 32 : 128)))
    return entry;
  const isWildcard = entry.includes('://*.');
  const url = parseUrl(entry.replace('://*.', '://any.'), ['http:', 'https:']);
  if (!url || url.href !== `${url.origin}/`) return undefined;
  return isWildcard ? url.origin.replace('://any.', '://*.') : url.origin;
}

function parseUrl(text: string, protocols: string[]): URL | undefined {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const isValid = url && protocols.includes(url.protocol) && isHost(url.host) && url.hash === '';
  return isValid && isDecodable(`${url.username}:${url.password}`) ? url : undefined;
}

function isHost(text: string): boolean {
  const match = HOST_AND_PORT.exec(text);
  const port = Number(match?.[1] ?? 1);
  return match !== null && port >= 1 && port <= 65_535;
}

function isDecodable(text: string): boolean {
  try {
    decodeURIComponent(text);
    return true;
  } catch {
    return false;
  }
}
