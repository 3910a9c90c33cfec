import { silentLogger, type Effect } from '#contracts';
import { eventually } from '../../../../test/support/eventually.js';
import { startProxy } from '../../../../test/support/proxy.js';
import { begin, created, enqueue, MiB, OPEN_DOOR, release, T0, times, Writer } from '../store.fixture.js';
import {
  cleanUp,
  infoField,
  later,
  openStore,
  startNode,
  startReplica,
  type Node,
} from './servers.fixture.js';

const UNAVAILABLE = { name: 'Refusal', code: 'unavailable' };
const healthy = (store) => eventually(() => expect(store.health()).toEqual({ ok: true }));
const unhealthy = (store, reason: RegExp) => eventually(() => expect(store.health().reason).toMatch(reason));

async function proxied(node: Node) {
  const proxy = await startProxy(node.url);
  later(proxy.close);
  return proxy;
}

/** How often the server has run a command, scripts' calls included. */
const callsOf = async (node: Node, command: string): Promise<number> =>
  Number(/calls=(\d+)/.exec((await infoField(node, `cmdstat_${command}`)) ?? '')?.[1] ?? 0);

let node: Node;
beforeEach(async () => {
  node = await startNode();
});
afterEach(cleanUp);

describe('outages', () => {
  it('starts while Redis is down, refuses calls, and connects by itself', async () => {
    await node.stop();
    const lines: string[] = [];
    const note = (_: object, message: string) => lines.push(message);
    const store = openStore(node.url, { logger: { ...silentLogger, warn: note, info: note } });
    const writer = new Writer(store);
    const calls = [
      store.time(),
      writer.commit([]),
      writer.namespace.read('one', 0),
      store.listen(note as never, Date.now),
    ];
    await Promise.all(calls.map((call) => expect(call).rejects.toMatchObject(UNAVAILABLE)));
    await unhealthy(store, /ECONNREFUSED/);

    await node.start();
    await store.ready();
    expect(await writer.statuses(created('one'))).toEqual(['committed']);
    expect(lines).toEqual(['Redis is unavailable.', 'Redis is available again.']);
  });

  it('keeps logs, gates and the last outcome through a crash', async () => {
    const store = openStore(node.url);
    const writer = new Writer(store);
    writer.rule({ ceiling: 1 });
    await writer.apply(enqueue('t1'), enqueue('t2'));
    const commit = writer.draft([created('one')]);
    const result = await writer.namespace.commit(commit);
    await node.kill();
    await unhealthy(store, /unavailable/);
    await node.start();
    await healthy(store);

    expect(await writer.namespace.commit(commit)).toEqual(result);
    expect((await writer.namespace.read('one', 0)).entries).toEqual(['entry']);
    expect(await writer.apply(release('t1'))).toEqual(['t2']);
  });

  it('waits out a slow load from disk', async () => {
    const slow = await startNode({
      appendonly: 'no',
      'key-load-delay': 20_000,
      'loading-process-events-interval-bytes': 1024,
      rdbcompression: 'no',
    });
    const store = openStore(slow.url);
    const writer = new Writer(store);
    await writer.commit(times(75, (n) => created(`log-${n}`, ['x'.repeat(1024)])));
    await slow.ask('save');
    await slow.kill();
    await Promise.all([slow.start(), unhealthy(store, /LOADING/)]);
    await healthy(store);
    expect((await writer.namespace.read('log-74', 0)).length).toBe(1);
  });

  it('loads its scripts again after a flush', async () => {
    const writer = new Writer(openStore(node.url));
    await writer.commit([created('one')]);
    await node.ask('script', 'flush');
    expect(await writer.statuses(created('one'), created('two'))).toEqual(['stale', 'committed']);
  });

  it('gives up on half-open connections, and tells listeners of the gap', async () => {
    const proxy = await proxied(node);
    const store = openStore(proxy.url);
    const heard: string[] = [];
    await store.listen(
      (_, notice) => heard.push(notice),
      () => heard.push('gap'),
    );
    const writer = new Writer(store);
    await store.ready();
    proxy.blackhole();
    await expect(writer.commit([created('one')])).rejects.toMatchObject(UNAVAILABLE);
    proxy.heal();
    await eventually(() => expect(heard).toEqual(['gap']));
    await healthy(store);
    expect((await writer.commit([created('one')], { notice: 'back' })).outcomes).toEqual([
      { status: 'committed' },
    ]);
    await eventually(() => expect(heard).toEqual(['gap', 'back']));
  });

  it('fails calls on a cut connection, and never sends them again by itself', async () => {
    const proxy = await proxied(node);
    const store = openStore(proxy.url);
    const writer = new Writer(store);
    await store.ready();
    proxy.blackhole();
    const refused = expect(writer.commit([created('one')])).rejects.toMatchObject(UNAVAILABLE);
    proxy.heal();
    proxy.cut();
    await refused;
    await healthy(store);
    expect((await writer.namespace.read('one', 0)).length).toBe(0);
  });

  it('bounds the calls that await an answer', async () => {
    const store = openStore(node.url);
    await store.ready();
    const results = await Promise.allSettled(times(10_001, () => store.time()));
    expect(results.at(-1)).toMatchObject({
      reason: { ...UNAVAILABLE, message: expect.stringMatching(/10000 calls/) },
    });
  });

  it('is unavailable while its server is a replica', async () => {
    const store = openStore(node.url);
    const writer = new Writer(store);
    await store.ready();
    await node.ask('replicaof', '127.0.0.1', (await startNode()).port);
    await expect(writer.commit([created('one')])).rejects.toMatchObject(UNAVAILABLE);
    await unhealthy(store, /READONLY/);
    await node.ask('replicaof', 'no', 'one');
    await healthy(store);
    expect(await writer.statuses(created('one'))).toEqual(['committed']);
  });

  it('names a wrong password or database, and does not go on without', async () => {
    const wrong = openStore(`redis://:secret-guess@127.0.0.1:${node.port}`);
    await unhealthy(wrong, /WRONGPASS/);
    expect(JSON.stringify(wrong.health())).not.toContain('secret-guess');
    await expect(openStore(`${node.url}/99`).time()).rejects.toThrow(/DB index is out of range/);
  });

  it('ends its waits and its connections on close', async () => {
    const store = openStore(node.url, { replicas: 1 });
    await store.listen(Date.now, Date.now);
    await store.ready();
    const neverReady = openStore(`${node.url}/99`);
    const refused = expect(neverReady.ready()).rejects.toMatchObject(UNAVAILABLE);
    await Promise.all([store.close(), neverReady.close(), refused]);
    await expect(store.time()).rejects.toMatchObject(UNAVAILABLE);
    await eventually(async () => expect(await node.ask('client', 'list')).not.toContain('name=muster'));
  });
});

describe('with a replica to wait for', () => {
  it('answers only with what the replica has, even if the commit wrote nothing', async () => {
    const replica = await startReplica(node);
    const writer = new Writer(openStore(node.url, { replicas: 1 }));
    await eventually(() => writer.commit([created('safe')]));
    await writer.commit([]);

    process.kill(replica.pid, 'SIGSTOP');
    await new Writer(openStore(node.url), writer.name).commit([created('unsafe')], { writer: 'hasty' });
    const onUnsafe = { log: 'unsafe', expectedHead: 'unsafe', effects: [] };
    await expect(writer.commit([onUnsafe])).rejects.toThrow(/0 of 1 replicas/);
    const commit = writer.draft([created('mine')]);
    await expect(writer.namespace.commit(commit)).rejects.toMatchObject(UNAVAILABLE);
    expect((await writer.namespace.read('safe', 0)).length).toBe(1);

    process.kill(replica.pid, 'SIGCONT');
    expect(await writer.namespace.commit(commit)).toMatchObject({ outcomes: [{ status: 'committed' }] });
  });
});

describe('memory', () => {
  it('refuses admissions near maxmemory, counting the batch itself', async () => {
    const writer = new Writer(openStore(node.url));
    await node.ask('config', 'set', 'maxmemory', 100 * MiB);
    const admission = { ...OPEN_DOOR, maxMemoryPercent: 20 };
    const statuses = await writer.statuses(
      ...times(10, (n) => created(`r${n}`, ['x'.repeat(MiB)], { admission })),
    );
    expect([statuses[0], statuses[9]]).toEqual(['committed', 'over-memory']);
  });

  it('lets open runs finish past maxmemory', async () => {
    const store = openStore(node.url);
    const writer = new Writer(store);
    const { namespace } = writer;
    await writer.apply(enqueue('t1'), { type: 'wake', atMs: T0 });
    await node.ask('config', 'set', 'maxmemory', 1);
    await expect(node.ask('set', 'key', 'value')).rejects.toThrow(/OOM/);

    const door = created('new', ['x'], { admission: OPEN_DOOR });
    expect(await writer.statuses(door, created('closing'))).toEqual(['over-memory', 'committed']);
    expect(await writer.apply(release('t1'), enqueue('t2'))).toEqual(['t2']);
    expect(await namespace.claim('timers', T0, T0 + 1, 9)).toEqual(['run']);
    await namespace.postpone('run#t2', T0);
    await namespace.setCapacity('a', 1, T0, T0 + 1);
    await namespace.addProgress('run', 'dropped', 5, '');
    await store.addNamespace('name');
    await store.announce('group', 'member', '', T0, T0 + 1);
    await store.parked.add({ id: '1', about: '', body: Buffer.from('x') }, 5);
    expect(await namespace.readProgress('run', 0)).toEqual([]);
    expect((await namespace.read('closing', 0)).length).toBe(1);
    expect(await namespace.prune(['closing'], [])).toBe(1);
    await openStore(node.url).ready();
  });

  it('returns to its baseline after each batch of runs is pruned', async () => {
    const writer = new Writer(openStore(node.url), 'n');
    writer.rule({ ceiling: 100, ceilingPerKey: 1, retriesPerMinute: 10 });
    const used: number[] = [];
    for (const batch of [1, 2, 3]) {
      const logs = times(500, (n) => `run-${batch}-${n}`);
      const opening = (log: string, n: number): Effect[] => [
        enqueue('t', { fairnessKey: `${batch}-${n % 50}`, isRetry: n % 7 === 0, priority: n % 3 }),
        { type: 'index', index: 'all', member: log, score: n },
        { type: 'summarise', summary: log },
        { type: 'wake', atMs: T0 },
        { type: 'renew-lease', key: 't', untilMs: T0 },
        { type: 'halt', log },
        { type: 'send', key: 's' },
      ];
      await writer.commit(
        logs.map((log, n) => created(log, ['x'.repeat(20_000)], { effects: opening(log, n) })),
      );
      await writer.namespace.claim('leases', T0, T0, 500);
      await writer.namespace.addProgress(logs[0]!, 'item', 5, '');
      const closing = logs.map((log) => ({ log, expectedHead: log, effects: [release('t')] }));
      await writer.commit(closing, { delivered: logs.map((log) => `${log}#s`) });
      expect(await writer.namespace.prune(logs, ['all'])).toBe(500);

      const keys = ['gate:a:state', 'outcome:writer'].map((key) => `muster:{namespace:n}:${key}`);
      expect((await node.ask('keys', '*')).sort()).toEqual(['muster:{fleet}:format', ...keys]);
      used.push(Number(await infoField(node, 'used_memory_dataset')));
    }
    // One batch is 10 MB.
    expect(used[2]! - used[0]!).toBeLessThan(MiB);
  });
});

describe('cost', () => {
  it.each([0, 1])(
    'writes nothing to disk for a commit that changes nothing, with %d replicas',
    async (replicas) => {
      if (replicas > 0) await startReplica(node);
      const writer = new Writer(openStore(node.url, { replicas }));
      writer.rule({ rate: { name: 'r', tasksPerMinute: 1 } });
      const effects: Effect[] = [
        enqueue('t1'),
        enqueue('t2'),
        begin('t0'),
        release('gone'),
        { type: 'index', index: 'open', member: 'run', score: 2 ** 53 - 1 },
        { type: 'summarise', summary: 'text' },
        { type: 'wake', atMs: T0 },
        { type: 'renew-lease', key: 't0', untilMs: T0 },
      ];
      await eventually(() => writer.apply(...effects));
      const before = await infoField(node, 'aof_current_size');
      writer.nowMs += 10;
      await writer.apply(...effects);
      await writer.repair(...effects);
      await writer.commit([created('stale', ['x'], { expectedHead: 'old' })], { delivered: ['run#gone'] });
      expect(await infoField(node, 'aof_current_size')).toBe(before);
      await writer.apply(release('t0'));
      expect(await infoField(node, 'aof_current_size')).not.toBe(before);
    },
  );

  it('makes one call for each log of a batch, and few besides', async () => {
    const writer = new Writer(openStore(node.url));
    const admission = { ...OPEN_DOOR, ceilings: [{ index: 'open', limit: 1000 }] };
    const effectsOf = (log: string): Effect[] => [
      enqueue('t'),
      { type: 'index', index: 'open', member: log, score: 1 },
      { type: 'summarise', summary: log },
      { type: 'wake', atMs: T0 },
    ];
    await writer.commit([]);
    await node.ask('config', 'resetstat');
    await writer.commit(
      times(500, (n) => created(`r${n}`, ['x', 'y'], { admission, effects: effectsOf(`r${n}`) })),
    );
    expect(await callsOf(node, 'rpush')).toBe(500);
    expect(Number(await infoField(node, 'total_commands_processed'))).toBeLessThan(550);
  });

  it('works a gate in as many calls with a long backlog as with a short one', async () => {
    const store = openStore(node.url);
    const calls = [];
    for (const backlog of [20, 5000]) {
      const writer = new Writer(store);
      writer.rule({ ceiling: 1 });
      await writer.apply(
        ...times(backlog, (n) => enqueue(`t${n}`, { fairnessKey: `k${n % (backlog / 2)}` })),
      );
      await node.ask('config', 'resetstat');
      expect(await writer.apply(release('t0'), release('t7'), enqueue('new'))).toEqual(['t1']);
      calls.push(
        await Promise.all(['zadd', 'zrem', 'zrange', 'hmget'].map((command) => callsOf(node, command))),
      );
    }
    expect(calls[1]).toEqual(calls[0]);
  });

  it('sends the reads of one turn together', async () => {
    const store = openStore(node.url);
    await store.namespace('n').read('first', 0);
    await node.ask('config', 'resetstat');
    await Promise.all(times(100, (n) => store.namespace('n').read(`r${n}`, 0)));
    expect(await callsOf(node, 'evalsha')).toBe(1);
  });
});

it('keeps databases apart, notices included, and outlives a bad notice or listener', async () => {
  const [first, second] = [openStore(node.url), openStore(`${node.url}/1`)];
  const heard: string[] = [];
  await second.listen(() => JSON.parse('throws'), Date.now);
  await second.listen((_, notice) => heard.push(notice), Date.now);
  await node.ask('publish', 'muster:notices:1', 'junk');
  await new Writer(first, 'n').commit([created('one')], { notice: 'first' });
  const { outcomes } = await new Writer(second, 'n').commit([created('one')], { notice: 'second' });
  expect(outcomes).toEqual([{ status: 'committed' }]);
  await eventually(() => expect(heard).toEqual(['second']));
});

it('reports how the server is set up, as far as it may ask', async () => {
  await node.ask('config', 'set', 'maxmemory', 64 * MiB);
  const report = {
    version: expect.stringMatching(/^\d+\.\d+/),
    appendOnly: true,
    appendFsync: 'always',
    maxMemoryBytes: 64 * MiB,
    maxMemoryPolicy: 'noeviction',
    usedMemoryBytes: expect.any(Number),
    connectedReplicas: 0,
    awaitedReplicas: 0,
  };
  expect(await openStore(node.url).inspectServer()).toEqual(report);

  await node.ask(...'acl setuser limited on >word ~muster:* &muster:* +@all -config'.split(' '));
  const limited = openStore(`redis://limited:word@127.0.0.1:${node.port}`);
  expect(await limited.inspectServer()).toEqual({ ...report, appendFsync: undefined });
  await node.ask('acl', 'setuser', 'limited', '-@dangerous');
  expect(await limited.inspectServer()).toEqual({ awaitedReplicas: 0 });
  expect(await new Writer(limited).statuses(created('one', ['x'], { admission: OPEN_DOOR }))).toEqual([
    'committed',
  ]);
});
