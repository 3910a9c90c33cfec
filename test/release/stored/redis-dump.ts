import { isUtf8 } from 'node:buffer';
import { Redis } from 'ioredis';

type Text = string | { base64: string };

/** One key, in terms that any version of Redis takes. `ttlMs` is what was left, so it holds whenever it is loaded. */
export interface RedisKey {
  key: string;
  type: keyof typeof TYPES;
  ttlMs?: number;
  /** The arguments of the command that writes it. */
  values: Text[];
}

const TYPES = {
  string: { write: 'SET', read: ['GET'] },
  list: { write: 'RPUSH', read: ['LRANGE', '0', '-1'] },
  set: { write: 'SADD', read: ['SMEMBERS'] },
  hash: { write: 'HSET', read: ['HGETALL'] },
  zset: { write: 'ZADD', read: ['ZRANGE', '0', '-1', 'WITHSCORES'] },
} as const;

/** One script, so that all is of one moment. */
const DUMP = `local types, dump = cjson.decode(ARGV[1]), {}
for at, key in ipairs(redis.call('KEYS', '*')) do
  local type = redis.call('TYPE', key).ok
  local read = assert(types[type], key .. ' is a ' .. type .. ', which redis-dump.ts does not know.').read
  dump[at] = { key, type, redis.call('PTTL', key), redis.call(read[1], key, unpack(read, 2)) }
end
return dump`;

const toText = (bytes: Buffer): Text =>
  isUtf8(bytes) ? String(bytes) : { base64: bytes.toString('base64') };
const fromText = (text: Text): string | Buffer =>
  typeof text === 'string' ? text : Buffer.from(text.base64, 'base64');

export async function withRedis<Result>(
  url: string,
  work: (redis: Redis) => Promise<Result>,
): Promise<Result> {
  const redis = new Redis(url);
  return work(redis).finally(() => redis.disconnect());
}

export async function dumpRedis(url: string): Promise<RedisKey[]> {
  const found = await withRedis(url, (redis) => redis.callBuffer('EVAL', DUMP, 0, JSON.stringify(TYPES)));
  const keys = (found as [Buffer, Buffer, number, Buffer | Buffer[]][]).map(([key, kind, ttlMs, held]) => {
    const type = String(kind) as RedisKey['type'];
    const values = [held].flat().map(toText);
    // ZRANGE gives each member before its score, and ZADD takes it after.
    if (type === 'zset') values.reverse();
    return { key: String(key), type, ...(ttlMs >= 0 && { ttlMs }), values };
  });
  return keys.sort((one, other) => (one.key < other.key ? -1 : 1));
}

export async function loadRedis(url: string, keys: RedisKey[]): Promise<void> {
  await withRedis(url, (redis) =>
    Promise.all(
      keys.flatMap(({ key, type, ttlMs, values }) => [
        redis.call(TYPES[type].write, key, ...values.map(fromText)),
        ...(ttlMs === undefined ? [] : [redis.pexpire(key, ttlMs)]),
      ]),
    ),
  );
}
