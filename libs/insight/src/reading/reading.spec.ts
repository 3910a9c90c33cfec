import DOMPurify from 'dompurify';
import fc from 'fast-check';
import { traceContextIn } from '#contracts';
import { Desk, RUN } from '../../../engine/src/engine.fixture.js';
import { objectionsTo } from '../../../../test/api/receivers.fixture.js';
import {
  BottleneckTally,
  explain,
  handoffDiagram,
  HandoffTally,
  Places,
  Sampling,
  sequenceDiagram,
  spansOf,
  statementsOf,
  timingOf,
  Trace,
  Vocabulary,
  WorkflowGraph,
} from './index.js';

const nowhere = async () => undefined;
const traceOf = (desk: Desk) => new Trace(RUN, desk.log().events);
const timing = (desk: Desk) => timingOf(traceOf(desk), desk.now, nowhere);
const explained = async (desk: Desk, path: string) => (await explain(traceOf(desk), path, nowhere)).items;
const statements = (desk: Desk) => [
  ...statementsOf(traceOf(desk), new Vocabulary('https://x.test/', 'default')),
];
const spans = (desk: Desk) => [
  ...spansOf(traceOf(desk), { namespace: 'default', exchange: 'x', keyOf: () => 'k' }, desk.now),
];
const criticalPath = async (desk: Desk) =>
  (await timing(desk)).criticalPath.map(({ path, kind, fromMs, toMs }) => `${path} ${kind} ${toMs - fromMs}`);
const BRIEF = {
  objective: 'Help.',
  outputFormat: 'Any.',
  tools: [],
  sources: [],
  boundaries: [],
  callBudget: 1,
};

function handoffs(desk: Desk) {
  const tally = new HandoffTally();
  tally.add(traceOf(desk));
  return tally.result;
}

function diagrams(desk: Desk) {
  const graph = new WorkflowGraph(desk.run.plan.workflow('w'));
  graph.add(traceOf(desk));
  return [sequenceDiagram(traceOf(desk)), graph.diagram, handoffDiagram(handoffs(desk))];
}

/** Acks the task as its gate and the broker let it through, and has it work. */
function work(desk: Desk, path: string, { gateMs = 0, brokerMs = 0, agentMs = 0 }) {
  const task = desk.task(path);
  const releasedAtMs = gateMs ? desk.now + gateMs : undefined;
  desk.now += gateMs + brokerMs;
  const reply = { type: 'ack', id: task.id, token: task.token, nonce: 'n', hash: task.hash } as const;
  desk.send({ type: 'reply', attempt: task.seq, reply, releasedAtMs });
  desk.now += agentMs;
  return task;
}

const DIAMOND = `steps:
  start: { agent: a, retry: { attempts: 2, backoff: 1s } }
  quick: { agent: b, input: "\${{ steps.start.output }}" }
  slow: { agent: c, needs: [start] }
  end: { agent: d, needs: [quick, slow] }`;

function diamond() {
  const desk = Desk.running(DIAMOND);
  work(desk, 'start', { brokerMs: 1, agentMs: 10 }).complete();
  work(desk, 'quick', { agentMs: 5 }).complete();
  work(desk, 'slow', { gateMs: 200, brokerMs: 30, agentMs: 400 }).complete();
  work(desk, 'end', { agentMs: 7 }).complete();
  return desk;
}

/** A vote, a verified answer, a fallback and an approval, all behind one refund. */
function refund() {
  const desk = Desk.running(
    `steps:
  aside: { agent: d }
  triage: { vote: { agents: [a, b, c], majority: 0.66, by: priority } }
  draft:
    agent: a
    input: \${{ steps.triage.output.decision }}
    verify: { objective: Do., artefact: "\${{ output }}", verifiers: [b], checks: [SECRET] }
  refund: { agent: c, input: "\${{ steps.draft.output }}", critical: true, fallback: { agent: d } }`,
    'ticket',
  );
  work(desk, 'aside', {}).complete();
  work(desk, 'triage/by-a', {}).complete({ priority: 'urgent' });
  work(desk, 'triage/by-b', {}).complete({ priority: 'urgent' });
  const declaration = { confidenceScore: 0.9 };
  const worldModel = { rules: 'v7', sources: { prices: '3' } };
  work(desk, 'draft/work-1', {}).reply({ type: 'result', output: 40, declaration, worldModel });
  work(desk, 'draft/check-1-b', {}).fail({ error: { code: 'secret-code', message: 'SECRET' } });
  desk.skip();
  work(desk, 'draft/check-1-b', {}).suspend({ SECRET: { type: 'wait', for: '1s' } });
  desk.skip();
  work(desk, 'draft/check-1-b', {}).complete({ score: 0.8, pass: true, feedback: 'SECRET' });
  desk.actor = 'approver';
  desk.review('approve', { reason: 'Within policy.' });
  desk.actor = undefined;
  work(desk, 'refund/action/try-1', {}).failForGood();
  work(desk, 'refund/action/fallback-1', {}).complete('paid');
  return desk;
}

describe('trace context', () => {
  const [traceId, span] = ['a'.repeat(32), 'b'.repeat(16)];

  it.each([
    [`00-${traceId}-${span}-01`, { traceId, parentAction: span }],
    [`00-${traceId}-${span}-02`, { traceId, parentAction: span, unsampled: true }],
    [`01-${traceId}-${span}-01-more`, { traceId, parentAction: span }],
    [`00-${traceId}-${span}-01-more`, undefined],
    [`ff-${traceId}-${span}-01`, undefined],
    [`00-${traceId}-${'0'.repeat(16)}-01`, undefined],
  ])('reads %s', (header, context) => expect(traceContextIn(header)).toEqual(context));

  it('gives each event the place of its step, which is led by the step that closed last before it', () => {
    const places = new Places(RUN);
    const { events } = diamond().log();
    for (const event of events) places.hear(event);
    const at = (node: string) => places.of(events.findLast((event) => event.node === node))!;
    expect(at('')).toMatchObject({ parentAction: null, depth: 0, action: places.of(events[0])!.action });
    expect(at('start')).toMatchObject({ parentAction: at('').action, depth: 1 });
    expect(at('end')).toMatchObject({ parentAction: at('slow').action, depth: 3 });
    expect(new Set(events.map((event) => places.of(event)!.action)).size).toBe(5);
  });

  it.each([
    ['critical', false],
    ['auth-required', false],
    ['deadlock', true],
  ])('outside the sample, a run with a review for %s is exported: %s', (reason, isExported) => {
    const { run } = diamond();
    const nodes = new Map([['asked', { review: { reason } }]]);
    expect(new Sampling(0).mayExport({ ...run, nodes } as never)).toBe(isExported);
  });

  it('samples about the share that is asked for', () => {
    const { run } = diamond();
    const sampling = new Sampling(0.25);
    const runs = Array.from({ length: 2000 }, (_, index) => ({ ...run, id: String(index) }));
    expect(runs.filter((one) => sampling.mayExport(one)).length / runs.length).toBeCloseTo(0.25, 1);
  });
});

describe('timing', () => {
  it('splits each wait, and follows the prerequisite that closed last', async () => {
    const desk = diamond();
    const { steps, durationMs } = await timing(desk);
    expect(steps[3]).toMatchObject({
      path: 'slow',
      split: { dependencyMs: 11, gateMs: 205, brokerMs: 30, agentMs: 400 },
    });
    expect(steps[4]!.prerequisites).toMatchObject([
      { path: 'quick', satisfiedAt: '2030-01-01T00:00:00.016Z' },
      { path: 'slow', satisfiedAt: '2030-01-01T00:00:00.646Z' },
    ]);
    expect(durationMs).toBe(653);
    expect(await criticalPath(desk)).toEqual([
      'start broker 1',
      'start agent 10',
      'slow gate 205',
      'slow broker 30',
      'slow agent 400',
      'end agent 7',
    ]);
  });

  it('tells a backoff, and does not guess where a task is that nobody has acked', async () => {
    const desk = Desk.running(DIAMOND);
    work(desk, 'start', { agentMs: 10 }).fail();
    const backoffMs = desk.skip();
    desk.now += 50;
    expect(await criticalPath(desk)).toEqual([
      'start agent 10',
      `start backoff ${backoffMs}`,
      'start unclaimed 50',
    ]);
  });

  it("blames the vote that decided, a subtask, and a forEach's concurrency", async () => {
    const desk = Desk.running(`steps:
  poll: { vote: { agents: [a, b, c] } }
  each: { agent: d, forEach: [1, 2], concurrency: 1, needs: [poll] }`);
    work(desk, 'poll/by-b', { agentMs: 1 }).complete(true);
    work(desk, 'poll/by-a', { agentMs: 2 }).complete(true);
    work(desk, 'each/0', { agentMs: 4 }).complete();
    work(desk, 'each/1', { agentMs: 8 }).suspend({ nap: { type: 'wait', for: '1s' } });
    desk.skip();
    work(desk, 'each/1', { agentMs: 16 }).complete();
    expect(await criticalPath(desk)).toEqual([
      'poll/by-a broker 1',
      'poll/by-a agent 2',
      'each/1 gate 4',
      'each/1 agent 8',
      'each/1/@nap wait 1000',
      'each/1 agent 16',
    ]);
  });

  it('ranks bottlenecks by their time on the critical path alone', async () => {
    const tally = new BottleneckTally('w');
    for (const desk of [diamond(), diamond()]) tally.add((await timing(desk)).criticalPath);
    expect(tally.result).toMatchObject({
      runs: 2,
      medianMs: 653,
      items: [
        { step: 'slow', agents: ['c'], runs: 2, medianMs: 635, share: 635 / 653, split: { gateMs: 410 } },
        { step: 'start' },
        { step: 'end' },
      ],
    });
  });
});

describe('an explanation', () => {
  it('names who decided, on what grounds, and the votes and reviews behind it', async () => {
    const items = await explained(refund(), 'refund');
    const at = (path: string) => items.find((item) => item.path === path);
    expect(at('aside')).toBeUndefined();
    expect(at('refund')!.causes).toContainEqual({ action: at('draft')!.action, relation: 'input' });
    expect(at('refund/approval')).toMatchObject({
      decidedBy: { kind: 'person', names: ['approver'] },
      review: { why: 'critical', verdict: 'approve', reason: 'Within policy.' },
    });
    expect(at('refund/action/try-1')).toMatchObject({ agent: 'c', error: { code: 'boom' } });
    expect(at('draft')!.verdicts).toEqual([{ agent: 'b', round: 1, score: 0.8, pass: true }]);
    expect(at('draft/work-1')).toMatchObject({
      decidedBy: { kind: 'agent', names: ['a'] },
      input: 'urgent',
      confidence: 0.9,
      worldModel: { rules: 'v7' },
    });
    expect(at('triage')).toMatchObject({
      decidedBy: { kind: 'vote', names: ['a', 'b'] },
      vote: { votes: { a: 'urgent', b: 'urgent' }, requiredMajority: 0.66 },
    });
  });

  it('leaves out a value that is too large', async () => {
    const [task] = await explained(Desk.running(DIAMOND, 'x'.repeat(100_000)), 'start');
    expect(task!.input).toEqual({ $omitted: 100_002 });
  });
});

describe('xAPI statements', () => {
  const short = (extensions: object = {}) =>
    Object.fromEntries(Object.entries(extensions).map(([key, value]) => [key.split('/').at(-1), value]));
  const said = (desk: Desk, verb: string) =>
    statements(desk)
      .filter((statement) => statement.verb.id === `https://x.test/verbs/${verb}`)
      .map(({ actor, context, result }) => ({
        by: actor.name,
        ...short(context.extensions),
        ...short(result?.extensions),
      }));

  it('pass an independent validator, which does refuse a wrong one', () => {
    const all = statements(refund());
    expect(new Set(all.map(({ verb }) => verb.id)).size).toBe(6);
    expect(new Set(all.map(({ id }) => id)).size).toBe(all.length);
    expect(objectionsTo(all)).toEqual([]);
    expect(objectionsTo([{ ...all[0], id: 'none' }])).not.toEqual([]);
  });

  it('tell decisions, consensus, failures and reviews', () => {
    const desk = refund();
    expect(said(desk, 'decided')).toContainEqual(
      expect.objectContaining({ by: 'a', input_state: 'urgent', decision: 40, confidence: 0.9, depth: 3 }),
    );
    expect(said(desk, 'reached-consensus')).toMatchObject([{ decision: 'urgent', achieved_majority: 2 / 3 }]);
    expect(said(desk, 'failed')).toMatchObject([
      { by: 'b', error_type: 'held-out' },
      { by: 'c', error_type: 'boom', fallback_triggered: true, fallback: 'agent:d', boundary_breach: false },
    ]);
    expect(said(desk, 'reviewed')).toMatchObject([
      { by: 'b', decision: 'pass' },
      { by: 'approver', decision: 'approve', temporal_dependencies: [{ step: 'draft' }] },
    ]);
  });

  it('have both halves of a receipt, also when they differ, and keep their ids as the run goes on', () => {
    const desk = Desk.running(DIAMOND);
    const task = desk.task('start');
    const wrong = `sha256:${'0'.repeat(64)}`;
    task.reply({ type: 'ack', nonce: 'n', hash: wrong });
    expect(said(desk, 'handed-off')).toMatchObject([
      { sender: 'muster', recipient: 'a', payload_hash: task.hash },
    ]);
    expect(said(desk, 'received')).toMatchObject([{ by: 'a', payload_hash: wrong }]);
    const early = statements(desk);
    desk.skip();
    work(desk, 'start', {}).complete();
    expect(statements(desk).slice(0, early.length)).toEqual(early);
    expect(said(diamond(), 'handed-off').at(-1)).toMatchObject({
      temporal_dependencies: [{ step: 'quick' }, { step: 'slow', satisfied_at: '2030-01-01T00:00:00.646Z' }],
      wait_time_ms: 646,
    });
  });
});

it('counts handoffs, delegations, and results that pass through a script', () => {
  const desk = Desk.running(`steps:
  team: { crew: { members: [a, b], root: a } }
  pick: { script: "\${{ steps.team.output }}" }
  last: { agent: c, input: "\${{ steps.pick.output }}" }`);
  desk.apply('kind: Agent\nname: b\nroster: [d]');
  desk.task('team/hop-0').handOff('b');
  desk.task('team/hop-1').suspend({ help: { type: 'delegate', agent: 'd', ...BRIEF } });
  desk.task('team/hop-1/@help').complete();
  desk.task('team/hop-1').complete();
  expect(handoffs(desk).items.map(({ from, to, kind }) => `${from} ${kind} ${to}`)).toEqual([
    'a handoff b',
    'b delegation d',
    'b result c',
  ]);
});

it("shows no verifier's words, no attempt token and not the run's secret", async () => {
  const desk = refund();
  const { attempts, terms } = desk.run;
  const tokens = [...attempts.values()].map((attempt) => {
    attempts.set(attempt.seq, { ...attempt, end: undefined });
    return JSON.parse(desk.render(`task:${attempt.seq}`).body).token;
  });
  const all = JSON.stringify([
    await explained(desk, ''),
    await timing(desk),
    statements(desk),
    spans(desk),
    diagrams(desk),
  ]);
  expect(all).toContain('draft/check-1-b/@[held out]');
  expect(
    ['SECRET', 'secret-code', terms.secret.value, ...tokens].filter((text) => all.includes(text)),
  ).toEqual([]);
});

describe('the real Mermaid', () => {
  const SYNTAX = [
    ';',
    '#',
    '#59;',
    '%%',
    '%%{init: {',
    '"',
    '`',
    '<br>',
    '<script>',
    '\n',
    '\r',
    '\u2028',
    '\ud800',
    'end',
    'wrap:',
    '->>',
    ':',
    '$$',
    'style a:#f',
    'direction TB',
    'participant x',
    '@{',
    'ﬂ°',
    '¶ß',
    ' ',
  ];
  const text = fc
    .array(fc.oneof(fc.constantFrom(...SYNTAX), fc.string({ unit: 'binary', maxLength: 4 })), {
      minLength: 1,
      maxLength: 8,
    })
    .map((parts) => parts.join(''));
  let parse: (diagram: string) => Promise<any>;

  beforeAll(async () => {
    // Its HTML sanitiser needs a browser. The parsers don't.
    Object.assign(DOMPurify, { addHook: () => undefined, sanitize: (html: string) => html });
    const { default: mermaid } = await import('mermaid');
    parse = async (diagram) => {
      await mermaid.parse(diagram);
      // oxlint-disable-next-line typescript/no-deprecated -- Nothing else shows what was parsed.
      return (await mermaid.mermaidAPI.getDiagramFromText(diagram)).db;
    };
  });

  it('finds the same arrows whatever agents and people wrote', async () => {
    const property = fc.asyncProperty(text, text, text, async (message, vote, name) => {
      const desk = Desk.running(
        'steps:\n  end: { vote: { agents: [a] } }\n  graph: { review: { actual: 1 }, needs: [end] }',
      );
      desk.task('end/by-a').fail({ error: { code: 'boom', message } });
      desk.skip();
      desk.task('end/by-a').complete(vote);
      desk.actor = name;
      desk.review('reject', { reason: `${message}.` });
      const [sequence, graph] = diagrams(desk);
      const parsed = await parse(sequence!);
      expect([parsed.getActors().size, parsed.getMessages().length]).toEqual([3, 9]);
      expect(sequence!.replaceAll(/-?->>/g, '')).not.toMatch(/[<>]/);
      expect((await parse(graph!)).getEdges()).toHaveLength(1);
      const map = await parse(
        handoffDiagram({ runs: 1, items: [{ from: `a${name}`, to: `b${vote}`, kind: 'handoff', count: 1 }] }),
      );
      expect([map.getVertices().size, map.getEdges().length]).toEqual([2, 1]);
    });
    await fc.assert(property, { seed: 9, numRuns: 40 });
  });

  it('takes the diagrams of a run that is too large to draw whole', async () => {
    const steps = Array.from(
      { length: 600 },
      (_, index) => `  s${index + 1}: { agent: a, needs: [s${index}] }`,
    );
    const desk = Desk.running(['steps:', '  s0: { agent: a }', ...steps].join('\n'));
    for (let index = 0; index <= 600; index++) desk.task(`s${index}`).complete();
    const [sequence, graph] = diagrams(desk);
    for (const diagram of [sequence!, graph!]) {
      expect(diagram).toMatch(/\d+ more are left out/);
      expect(diagram.length).toBeLessThan(50_000);
      await parse(diagram);
    }
  });
});
