import type { Redis } from 'ioredis';
import { unavailable } from '#contracts';
import type { Connection } from './connection.js';
import { causeOf } from './link.js';
import { encodeRequest, loadScript, type Replies, type ScriptName } from './scripts.js';

const REPLICA_WAIT_MS = 1500;

export interface RunOptions {
  /** ARGV[2] and on. */
  texts?: (string | Buffer)[];
  /** Gives the reply's strings as buffers. */
  isBinary?: boolean;
  /** Answers only once so many replicas have all that the script saw and wrote. */
  replicas?: number;
}

/** Keys that share a prefix and a hash tag, and the way to run scripts on them. */
export class Keyspace {
  private readonly prefix: string;

  /** @param tag Escaped, so that no name can reach into the keys of another. */
  constructor(
    private readonly connection: Connection,
    tag: string,
  ) {
    this.prefix = `muster:{${tag.replace(/[%{}]/g, encodeURIComponent)}}:`;
  }

  run<Name extends ScriptName>(
    name: Name,
    request: object,
    { texts = [], isBinary, replicas = 0 }: RunOptions = {},
  ): Promise<Replies[Name]> {
    const { source, sha } = loadScript(name);
    // The declared key never exists, so while its slot is being moved a cluster answers ASK. That is never
    // followed: on either node the script would see half of the data.
    const args = ['1', this.prefix, encodeRequest(request), ...texts];
    return this.connection.call(this.prefix, async (client) => {
      const send = (command: string, script: string): Promise<unknown> =>
        client[isBinary ? 'callBuffer' : 'call'](command, [script, ...args]);
      const reply = await send('evalsha', sha).catch((error: unknown) => {
        if (!causeOf(error).startsWith('NOSCRIPT')) throw error;
        return send('eval', source);
      });
      if (replicas > 0) await awaitReplicas(client, replicas);
      return reply;
    }) as Promise<Replies[Name]>;
  }
}

/** Called in the same turn as the script's reply, so WAIT takes the same connection, or fails with it. */
async function awaitReplicas(client: Redis, replicas: number): Promise<void> {
  const confirmed = await client.wait(replicas, REPLICA_WAIT_MS).catch(() => 0);
  if (confirmed < replicas) {
    throw unavailable(`Redis is unavailable: ${confirmed} of ${replicas} replicas confirmed the commit`);
  }
}
