import { type Failure, MAX_RECORDS } from '#contracts';
import { runSample, sample } from '../../../../test/docs/samples.fixture.js';
import { agents, fakeFleet } from '../fleet.fixture.js';

type Fleet = Awaited<ReturnType<typeof fakeFleet>>;

const run = async (fleet: Fleet, request: object, submitter?: string): Promise<any> => {
  const options = submitter === undefined ? {} : { actor: submitter };
  return fleet.finish((await fleet.done(fleet.runs.start(request, options))).run.id);
};
const eventsOf = async (fleet: Fleet, id: string, type: string): Promise<any[]> =>
  (await fleet.done(fleet.traces.events(id))).items.filter((event) => event.type === type);
/** The value, or the code of the refusal. */
const tried = (reading: Promise<any>) =>
  reading.then(
    (read) => read.value ?? read,
    (error: unknown) => (error as Failure).code,
  );
const brief = (more: object) => ({
  objective: 'Help.',
  outputFormat: 'Anything.',
  tools: [],
  sources: [],
  boundaries: [],
  callBudget: 0,
  ...more,
});

describe('pointers', () => {
  it('work as docs/notes.md shows', async () => {
    const { exports } = await runSample(sample('docs/notes.md', 'defineAgent'), {
      findInvoices: () => ['i-1', 'i-2'],
    });
    const fleet = await fakeFleet(
      `${agents('general', 'billing')}{ kind: Workflow, name: w, steps: { help: { crew: { members: [general, billing] } } } }`,
    );
    fleet.memory.serve([exports.general, exports.billing]);
    expect((await run(fleet, { workflow: 'w', input: { customer: 'c' } })).output).toEqual({
      help: { refunded: 'i-2' },
    });
  });

  it('give the receiver of a handoff exactly what was noted, once in all attempts', async () => {
    const fleet = await fakeFleet(
      `${agents('a', 'b')}kind: Workflow\nname: w\nsteps: { help: { crew: { members: [a, b] } } }`,
    );
    const thought = { 'a/b~c': ['zero', 0.1 + 0.2, '\u0000 ☃'], constructor: null };
    await fleet.serve({
      async a(_input, task) {
        const why = await task.note('why', thought);
        const row = await task.recordTool({ tool: 'sql', args: 'select 1', result: [{ id: 7 }] });
        if (task.attempt === 1) throw new Error('Once more.');
        return task.handoff('b', { why, row });
      },
      async b({ why, row }, { trace }) {
        const parts = ['/a~1b~0c/2', '/toString', '/a~1b~0c/length'].map((path) => why.$pointer + path);
        const others = [`${row.$pointer}/result/0/id`, why.$pointer.replace(/#.*/, '#1'), 'nonsense'];
        return [
          await trace.resolve(why),
          ...(await Promise.all([...parts, ...others].map((one) => tried(trace.resolve(one))))),
        ];
      },
    });
    const { id, output } = await run(fleet, { workflow: 'w' });
    expect(output.help).toMatchObject([
      { kind: 'note', agent: 'a', node: 'help/hop-0', value: thought, masked: false },
      '\u0000 ☃',
      'not-found',
      'not-found',
      7,
      'not-found',
      'invalid-request',
    ]);
    expect(await eventsOf(fleet, id, 'note-added')).toHaveLength(1);
    expect(await eventsOf(fleet, id, 'tool-called')).toHaveLength(2);
    expect((await eventsOf(fleet, id, 'trace-read'))[0].data.found).toEqual([
      output.help[0].pointer.$pointer,
    ]);
  });

  it('let a subtask with fewer grants read what it was handed, and no more', async () => {
    const fleet = await fakeFleet(
      `${agents('helper')}{ kind: Agent, name: lead, roster: [helper], grants: [pay] }`,
    );
    let kept: unknown;
    await fleet.serve({
      async lead(_input, task) {
        kept = await task.note('kept', 'The account is 4711.');
        const { $pointer } = await task.note('shared', { open: 'The account is late.', closed: 4711 });
        const input = { $pointer: `${$pointer}/open` };
        return (await task.delegate('ask', brief({ agent: 'helper', input, grants: [] }))).output;
      },
      helper: async (given, { trace }) => [
        await tried(trace.resolve(given)),
        await tried(trace.resolve(given.$pointer.replace('/open', ''))),
        await tried(trace.resolve(kept)),
        await trace.search('account'),
      ],
    });
    expect((await run(fleet, { agent: 'lead' })).output).toEqual([
      'The account is late.',
      'forbidden',
      'forbidden',
      [],
    ]);
  });

  it('reach another run only with the grant, for one submitter, in one namespace, and never a private one', async () => {
    const fleet = await fakeFleet(
      `${agents('writer', 'plain')}{ kind: Agent, name: historian, grants: ['trace:read'] }
---
{ kind: Workflow, name: private, subject: "\${{ 'someone' }}", steps: { write: { agent: writer } }, output: "\${{ steps.write.output }}" }`,
    );
    const read = async (pointers: unknown[], { trace }: any) => [
      ...(await Promise.all(pointers.map((pointer) => tried(trace.resolve(pointer))))),
      await tried(
        trace.search('KEY mat', { scope: 'runs' }).then((hits: any[]) => hits.map(({ excerpt }) => excerpt)),
      ),
    ];
    const writer = (input: unknown, task: any) =>
      task.note('n', `The key is under the mat, says ${task.authority.chain[0]}.`);
    await fleet.serve({ writer, plain: read, historian: read });
    const input = [
      (await run(fleet, { agent: 'writer' }, 'ann')).output,
      (await run(fleet, { agent: 'writer' }, 'bob')).output,
      (await run(fleet, { workflow: 'private' }, 'ann')).output,
    ];
    const note = 'The key is under the mat, says ann.';
    expect((await run(fleet, { agent: 'historian', input }, 'ann')).output).toEqual([
      note,
      'not-found',
      'not-found',
      [note],
    ]);
    const refused = ['not-found', 'not-found', 'not-found'];
    expect((await run(fleet, { agent: 'plain', input }, 'ann')).output).toEqual([...refused, 'forbidden']);

    const other = fleet.memory.coordinator.in('other');
    await fleet.done(
      other.definitions.apply([{ text: "{ kind: Agent, name: historian, grants: ['trace:read'] }" }]),
    );
    fleet.memory.serve([{ name: 'historian', concurrency: 1, run: read as any }], 'other');
    const { run: abroad } = await fleet.done(
      other.runs.start({ agent: 'historian', input }, { actor: 'ann' }),
    );
    expect((await fleet.done(other.runs.wait(abroad.id, 60_000))).output).toEqual([...refused, []]);
  });

  it('lead from a child run to its parent, and from a rewind to the run that it was made from', async () => {
    const fleet =
      await fakeFleet(`${agents('writer', 'reader')}{ kind: Workflow, name: inner, steps: { read: { agent: reader } } }
---
kind: Workflow
name: w
steps: { write: { agent: writer }, pass: { workflow: inner, input: "\${{ steps.write.output }}" } }`);
    await fleet.serve({
      writer: (_input, task) => task.note('n', 'As it was.'),
      reader: (pointer, { trace }) => tried(trace.resolve(pointer)),
    });
    const first = await run(fleet, { workflow: 'w' });
    const rewound = await fleet.done(
      fleet.rewinds.rewind(
        first.id,
        { step: 'pass', reason: 'Again.' },
        { principal: { name: 'op', roles: ['operator'] } },
      ),
    );
    const second: any = await fleet.finish(rewound.id);
    expect([first.output.pass, second.output.pass]).toEqual([{ read: 'As it was.' }, { read: 'As it was.' }]);
    expect(fleet.callsTo('writer')).toHaveLength(1);
  });
});

describe('what stays closed', () => {
  it('masks what is sensitive, finds nothing by it, and is erased with its run', async () => {
    const fleet = await fakeFleet(
      `${agents('a', 'b')}kind: Workflow
name: w
subject: \${{ 'someone' }}
sensitive: [input.email]
steps: { write: { agent: a }, read: { agent: b, input: "\${{ steps.write.output }}" } }`,
      {},
      [Buffer.alloc(32)],
    );
    let seen: unknown;
    await fleet.serve({
      a: ({ email }, task) => task.note('n', { who: `It is ${email}`, what: 'A late invoice.' }),
      async b(pointer, { trace }) {
        seen = [await trace.resolve(pointer), await trace.search('ada@'), await trace.search('invoice')];
      },
    });
    const { id } = await run(fleet, { workflow: 'w', input: { email: 'ada@example.org' } });
    expect(seen).toMatchObject([
      { value: { who: '[sensitive]', what: 'A late invoice.' }, masked: true },
      [],
      [{ excerpt: 'A late invoice.' }],
    ]);
    await fleet.done(fleet.personalData.erase('someone'));
    expect(JSON.stringify(await fleet.done(fleet.traces.events(id)))).not.toContain('invoice');
  });

  it('keeps an author from checks, wherever they stand, and a verifier from all else', async () => {
    const fleet = await fakeFleet(`${agents('examiner', 'author', 'judge')}kind: Workflow
name: w
steps:
  set: { agent: examiner }
  work:
    agent: author
    needs: [set]
    verify: { objective: Do it., artefact: "\${{ output }}", verifiers: [judge], checks: ["\${{ steps.set.output }}"] }`);
    const pointers: unknown[] = [];
    const seen: unknown[] = [];
    await fleet.serve({
      async examiner(_input, task) {
        pointers.push(await task.note('n', 'The check is shibboleth.'));
        return 'shibboleth';
      },
      async author(_input, task) {
        await task.note('n', 'My own draft.');
        const found = [await task.trace.search('shibboleth'), (await task.trace.search('draft')).length];
        seen.push([...found, ...(await Promise.all(pointers.map((one) => tried(task.trace.resolve(one)))))]);
      },
      async judge({ checks }, task) {
        pointers.push(await task.recordTool({ tool: checks[0], args: checks }));
        seen.push(await tried(task.trace.search('draft')));
        return { score: 1, pass: pointers.length > 2 };
      },
    });
    const { id } = await run(fleet, { workflow: 'w' });
    expect(seen).toEqual([
      [[], 1, 'forbidden'],
      'not-allowed',
      [[], 2, 'forbidden', 'not-found'],
      'not-allowed',
    ]);
    const shown = [
      await eventsOf(fleet, id, 'tool-called'),
      await fleet.done(fleet.runs.tasks(id)),
      await fleet.done(fleet.toolUse({})),
    ];
    expect(JSON.stringify(shown)).not.toContain('shibboleth');
  });

  it("hides a voter's work from the others until the vote is over", async () => {
    const fleet = await fakeFleet(`${agents('a', 'b', 'c')}kind: Workflow
name: w
steps: { decide: { vote: { agents: [a, b] } }, after: { agent: c, needs: [decide] } }`);
    const found: number[] = [];
    const look = async (_input: unknown, task: any) => {
      await fleet.nap(1000);
      found.push((await task.trace.search('lean')).length);
      return 'yes';
    };
    await fleet.serve({
      a: (_input, task) => task.note('n', 'I lean to yes.').then(() => 'yes'),
      b: look,
      c: look,
    });
    await run(fleet, { workflow: 'w' });
    expect(found).toEqual([0, 1]);
  });
});

describe('a search by vector', () => {
  /** Texts about parcels point one way, and all others another. */
  function withEmbedder(fleet: Fleet, before: () => unknown = () => undefined) {
    const sent: string[] = [];
    (fleet.memory.coordinator as any).commons.surroundings.embedder = {
      async embed(texts: string[]) {
        sent.push(...texts);
        await before();
        return texts.map((text) => (/parcel|delivery/.test(text) ? [1, 0] : [0, 1]));
      },
      close: () => undefined,
    };
    return sent;
  }

  it('finds a note of an open run by its meaning, and sends nothing sensitive for an embedding', async () => {
    const fleet = await fakeFleet(
      `${agents('a')}{ kind: Workflow, name: w, sensitive: [input], steps: { s: { agent: a } } }`,
    );
    await fleet.serve({
      async a(email, task) {
        await task.note('one', 'The parcel is late.');
        await task.note('two', `A parcel for ${email}`);
        await task.note('three', 'It rains.');
        const search = (text: string) => tried(task.trace.search(text, { by: 'vector', limit: 1 }));
        return [await search('delivery'), await search(`Who is ${email}?`)];
      },
    });
    const ask = async () => (await run(fleet, { workflow: 'w', input: 'ada@example.org' })).output.s;
    expect((await ask())[0]).toBe('invalid-request');
    const sent = withEmbedder(fleet);
    expect(await ask()).toMatchObject([[{ kind: 'note', excerpt: 'The parcel is late.' }], 'not-allowed']);
    expect(sent.join()).not.toContain('ada@');
  });

  it('keeps no other run waiting while the endpoint hangs, however many are made', async () => {
    const fleet = await fakeFleet(agents('seeker', 'echo'));
    let release!: () => void;
    const released = new Promise<void>((resolve) => (release = resolve));
    withEmbedder(fleet, () => released);
    const seeker = async (wait: number, task: any) => {
      await fleet.nap(wait);
      await task.trace.search('parcel', { by: 'vector' });
    };
    await fleet.serve({ seeker, echo: (input) => input }, 100);
    const seekers = await fleet.startAll(70, (index) => ({ agent: 'seeker', input: index }));
    await fleet.clock.advance(500);
    expect((await run(fleet, { agent: 'echo', input: 1 })).output).toBe(1);
    release();
    for (const id of seekers)
      expect(await fleet.finish(id)).toMatchObject({
        state: 'completed',
        steps: { seeker: { attempts: 1 } },
      });
  });
});

describe('tool calls', () => {
  it('are summed up at the end of each turn, per agent, and for its next task', async () => {
    const fleet = await fakeFleet(
      `{ kind: Agent, name: lead, roster: [digger] }\n---\n{ kind: Agent, name: digger, retrospective: true }`,
    );
    const told: unknown[] = [];
    await fleet.serve({
      lead: (_input, task) =>
        task.delegate('dig', brief({ agent: 'digger', tools: ['search'], callBudget: 3 })),
      async digger(_input, task) {
        told.push(task.retrospective);
        await task.tool('search', { q: 'x', n: 1 }, () => 'same');
        await task.tool('search', { n: 1, q: 'x' }, () => 'same');
        await task.tool('search', { q: 'x', n: 1 }, () => 'new');
        await task.tool('shell', 'ls', () => Promise.reject(new Error('No.'))).catch(() => undefined);
      },
    });
    const { id } = await run(fleet, { agent: 'lead' });
    await run(fleet, { agent: 'digger' });
    const tools = [
      { tool: 'search', calls: 3, repeated: 1, failed: 0, outOfBrief: 0 },
      { tool: 'shell', calls: 1, repeated: 0, failed: 1, outOfBrief: 1 },
    ];
    const retrospective = {
      calls: 4,
      repeated: 1,
      failed: 1,
      outOfBrief: 1,
      budget: 3,
      budgetUsed: 4,
      tools,
    };
    expect((await fleet.done(fleet.runs.tasks(id)))[1]!.attempts[0]!.retrospective).toEqual(retrospective);
    expect(told).toEqual([undefined, retrospective]);
    expect((await fleet.done(fleet.toolUse({}))).items).toMatchObject([
      { agent: 'digger', turns: 2, turnsOverBudget: 1, calls: 8, repeated: 2, failed: 2, outOfBrief: 1 },
    ]);
  });

  it('never fail the work: not by their size, their form or their number', async () => {
    const fleet = await fakeFleet(agents('a'));
    await fleet.serve({
      async a(_input, task) {
        await task.tool('read', {}, () => 'x'.repeat(5_000_000));
        const { size } = await task.tool('index', { n: 1n }, () => new Map([[1, 2]]));
        const refused = [
          await task.recordTool({ tool: '' }),
          await tried(task.note('n', 'x'.repeat(70_000))),
        ];
        for (let n = 0; n < MAX_RECORDS + 5; n++) void task.recordTool({ tool: 'count', args: n });
        return [size, ...refused];
      },
    });
    const { id, output } = await run(fleet, { agent: 'a' });
    expect(output).toEqual([1, null, 'payload-too-large']);
    const [large, odd] = await eventsOf(fleet, id, 'tool-called');
    expect(large.data.result).toEqual({ $digest: expect.stringMatching(/^sha256:/), bytes: 5_000_002 });
    expect(Object.keys(odd.data)).toEqual(['key', 'tool', 'durationMs']);
    expect((await fleet.done(fleet.toolUse({}))).items[0]!.calls).toBe(MAX_RECORDS);
  });

  it('leave half of a trace for the work', async () => {
    const fleet = await fakeFleet(agents('a'), { maxTraceBytes: 200_000 });
    await fleet.serve({
      async a(_input, task) {
        for (let n = 0; n < 10; n++)
          await task.recordTool({ tool: 'read', args: n, result: 'x'.repeat(40_000) });
      },
    });
    const { id, state } = await run(fleet, { agent: 'a' });
    expect([state, (await eventsOf(fleet, id, 'tool-called')).length]).toEqual(['completed', 3]);
  });
});
