import type { Pointer } from '#contracts';
import { checkCommit } from '../check-commit.js';
import {
  ARCHIVED_HEAD,
  type Collection,
  type Commit,
  type CommitResult,
  type DataKey,
  type DueQueue,
  type Eviction,
  type GateStatus,
  type IndexEntry,
  type LogPage,
  type NamespaceStore,
  type RangeQuery,
} from '../store.js';
import { decodeResult, encodeCommit } from './commit-codec.js';
import type { Connection } from './connection.js';
import { Keyspace } from './keyspace.js';
import type { LogReader } from './log-reader.js';
import type { Notices } from './notices.js';
import { finite } from './scripts.js';

const MAX_PRUNED_PER_CALL = 500;

/** What the namespaces of one store share. */
export interface Shared {
  connection: Connection;
  commitConnection: Connection;
  replicas: number;
  reader: LogReader;
  notices: Notices;
}

export class RedisNamespace implements NamespaceStore {
  private readonly keyspace: Keyspace;
  private readonly commitKeyspace: Keyspace;

  constructor(
    private readonly name: string,
    private readonly shared: Shared,
  ) {
    this.keyspace = new Keyspace(shared.connection, `namespace:${name}`);
    this.commitKeyspace = new Keyspace(shared.commitConnection, `namespace:${name}`);
  }

  async commit(commit: Commit): Promise<CommitResult> {
    checkCommit(commit);
    const { notices, replicas } = this.shared;
    const notice = commit.notice === undefined ? undefined : notices.encode(this.name, commit.notice);
    const { request, texts } = encodeCommit(commit, notice, replicas > 0);
    return decodeResult(await this.commitKeyspace.run('commit', request, { texts, replicas }), commit);
  }

  read(log: string, offset: number): Promise<LogPage> {
    return this.shared.reader.read(this.name, this.keyspace, log, finite(offset));
  }

  async dataKey(log: string): Promise<DataKey | undefined> {
    const text = await this.keyspace.run('data-key', { log });
    return text === null ? undefined : (JSON.parse(text) as DataKey);
  }

  swapDataKeys(swaps: { log: string; from: string; to: DataKey }[]): Promise<number> {
    const request = { swaps: swaps.map((swap) => ({ ...swap, to: JSON.stringify(swap.to) })) };
    return this.keyspace.run('swap-data-keys', request, { replicas: this.shared.replicas });
  }

  async summaries(logs: string[]): Promise<(string | undefined)[]> {
    return (await this.keyspace.run('summaries', { logs })).map((summary) => summary ?? undefined);
  }

  async range(index: string, { order, limit, after, maxScore }: RangeQuery): Promise<IndexEntry[]> {
    const flat = await this.keyspace.run('range', {
      index,
      order,
      limit: finite(limit),
      after: after && { member: after.member, score: finite(after.score) },
      maxScore: maxScore && finite(maxScore),
    });
    return flat.flatMap((member, at) => (at % 2 === 0 ? { member, score: Number(flat[at + 1]) } : []));
  }

  count(index: string): Promise<number> {
    return this.keyspace.run('count', { index });
  }

  counts(indexes: string[]): Promise<number[]> {
    return this.keyspace.run('counts', { indexes });
  }

  claim(queue: DueQueue, nowMs: number, againAtMs: number, limit: number): Promise<string[]> {
    return this.keyspace.run('claim', { queue, nowMs: finite(nowMs), againAtMs, limit: finite(limit) });
  }

  async firstDue(queue: DueQueue): Promise<number | undefined> {
    const dueMs = await this.keyspace.run('first-due', { queue });
    return dueMs === null ? undefined : Number(dueMs);
  }

  async postpone(pointer: Pointer, untilMs: number): Promise<void> {
    await this.keyspace.run('postpone', { pointer, untilMs });
  }

  async leaseEnd(pointer: Pointer): Promise<number | undefined> {
    const endMs = await this.keyspace.run('lease-end', { pointer });
    return endMs === null ? undefined : Number(endMs);
  }

  resendUnbegun(agent: string, nowMs: number, quietMs: number, limit: number): Promise<number> {
    return this.keyspace.run('resend-unbegun', { agent, nowMs, quietMs, limit: finite(limit) });
  }

  async setCapacity(agent: string, capacity: number, nowMs: number, untilMs: number): Promise<void> {
    await this.keyspace.run('set-capacity', { agent, capacity: finite(capacity), nowMs, untilMs });
  }

  async gate(agent: string): Promise<GateStatus> {
    return JSON.parse(await this.keyspace.run('gate-status', { agent })) as GateStatus;
  }

  async locate(agent: string, pointers: Pointer[]): Promise<('waiting' | 'slot' | undefined)[]> {
    return (await this.keyspace.run('locate', { agent, pointers })).map((place) => place ?? undefined);
  }

  async scan(collection: Collection, cursor: string): Promise<{ members: string[]; next?: string }> {
    const [next, members] = await this.keyspace.run('scan', { collection, cursor: cursor || '0' });
    return next === '0' ? { members } : { members, next };
  }

  async prune(logs: string[], indexes: string[]): Promise<number> {
    const distinct = [...new Set(logs)];
    let deleted = 0;
    for (let from = 0; from < distinct.length; from += MAX_PRUNED_PER_CALL) {
      deleted += await this.keyspace.run('prune', {
        logs: distinct.slice(from, from + MAX_PRUNED_PER_CALL),
        indexes,
      });
    }
    return deleted;
  }

  async evict(evictions: Eviction[], indexes: string[]): Promise<number> {
    let deleted = 0;
    for (let from = 0; from < evictions.length; from += MAX_PRUNED_PER_CALL) {
      const some = evictions.slice(from, from + MAX_PRUNED_PER_CALL);
      const heads = Object.fromEntries(some.map(({ log, head }) => [log, head]));
      const reserved = some.filter(({ reservesId }) => reservesId);
      const successors = Object.fromEntries(reserved.map(({ log }) => [log, ARCHIVED_HEAD]));
      deleted += await this.keyspace.run('prune', { logs: Object.keys(heads), indexes, heads, successors });
    }
    return deleted;
  }

  async addProgress(log: string, item: string, keep: number, notice: string): Promise<void> {
    const request = {
      log,
      keep: finite(Math.max(1, keep)),
      notice: this.shared.notices.encode(this.name, notice),
    };
    await this.keyspace.run('add-progress', request, { texts: [item] });
  }

  async readProgress(log: string, afterSeq: number): Promise<{ seq: number; item: string }[]> {
    const items = await this.keyspace.run('read-progress', { log, afterSeq: finite(afterSeq) });
    return items.map((text) => ({ seq: parseInt(text, 10), item: text.slice(text.indexOf(' ') + 1) }));
  }

  async totals(): ReturnType<NamespaceStore['totals']> {
    return JSON.parse(await this.keyspace.run('totals', {})) as Awaited<ReturnType<NamespaceStore['totals']>>;
  }
}
