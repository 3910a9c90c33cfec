import { definitionsIn, parse, refused, workflowWith } from '../definitions.fixture.js';
import { stepsWithin } from '../step.js';

const workflowOf = (...steps) => definitionsIn(workflowWith(...steps))[0];
const withoutIds = (value) =>
  JSON.parse(JSON.stringify(value, (key, part) => (key === 'id' ? undefined : part)));
const membersOf = (...steps) => withoutIds(workflowOf(...steps).root.members);
const stepOf = (source) => membersOf(`s: ${source}`)[0].step;
const name = 's';

describe('a step', () => {
  it.each([
    ['{ agent: a }', { kind: 'task', agent: 'a' }],
    [
      '{ agent: a, input: null, timeout: 30s, lease: 5s, ttl: 1m, retry: { attempts: 2, backoff: 0s, maxBackoff: 1s }, priority: -1, fairnessKey: "${{ run.id }}" }',
      {
        kind: 'task',
        agent: 'a',
        input: null,
        timeoutMs: 30_000,
        leaseMs: 5000,
        ttlMs: 60_000,
        attempts: 2,
        backoffMs: 0,
        maxBackoffMs: 1000,
        priority: -1,
        fairnessKey: '${{ run.id }}',
      },
    ],
    ['{ script: { a: 1 } }', { kind: 'script', input: { a: 1 } }],
    ['{ workflow: other, input: 1 }', { kind: 'child', workflow: 'other', input: 1 }],
    ['{ wait: { for: 1h } }', { kind: 'timer', input: '1h' }],
    ['{ wait: { for: "${{ input.n }}s" } }', { kind: 'timer', input: '${{ input.n }}s' }],
    ['{ wait: { signal: paid, ttl: 1s } }', { kind: 'signal', signal: 'paid', ttlMs: 1000 }],
    [
      '{ review: { actual: 1, expected: 2, ttl: 1s } }',
      { kind: 'review', input: 1, expected: 2, ttlMs: 1000 },
    ],
    [
      '{ agent: a, compensate: { workflow: undo } }',
      { kind: 'task', agent: 'a', compensate: { kind: 'child', name, workflow: 'undo' } },
    ],
    [
      '{ script: 1, onFailure: escalate }',
      { kind: 'recover', body: { kind: 'script', name, input: 1 }, escalation: { kind: 'review', name } },
    ],
  ])('%s compiles', (source, step) => {
    expect(stepOf(source)).toEqual({ name, ...step });
  });

  it.each([
    [
      '{ agent: b, input: "${{ error.code }}", timeout: 1s }',
      { kind: 'task', agent: 'b', input: '${{ error.code }}', timeoutMs: 1000 },
    ],
    ['{ value: null }', { kind: 'script', input: null }],
    ['{ review: { ttl: 1s } }', { kind: 'review', ttlMs: 1000 }],
    ['{ person: true }', { kind: 'review' }],
  ])('takes the fallback %s', (source, fallback) => {
    expect(stepOf(`{ agent: a, fallback: ${source} }`).fallback).toEqual({ name, ...fallback });
  });

  it('is wrapped by its options, from the outside in', () => {
    const [, member] = membersOf(
      'first: { agent: a }',
      's:',
      '  agent: a',
      '  when: ${{ steps.first.output }}',
      '  join: settled',
      '  onFailure: continue',
      '  forEach: ${{ input }}',
      '  concurrency: 2',
      '  minSuccess: 1',
      '  input: ${{ item }}',
      '  ttl: 1s',
      '  fallback: { value: "${{ index }}" }',
      '  compensate: { agent: undo, input: "${{ [item, output, steps.s.state] }}" }',
    );
    expect(member).toEqual({
      needs: ['first'],
      when: '${{ steps.first.output }}',
      join: 'settled',
      mayFail: true,
      step: {
        kind: 'forEach',
        name,
        input: '${{ input }}',
        concurrency: 2,
        minSuccess: 1,
        body: {
          kind: 'recover',
          name,
          input: '${{ item }}',
          body: { kind: 'task', name, agent: 'a', ttlMs: 1000 },
          fallback: { kind: 'script', name, input: '${{ index }}' },
          compensate: { kind: 'task', name, agent: 'undo', input: '${{ [item, output, steps.s.state] }}' },
        },
      },
    });
  });
});

describe('a graph', () => {
  const LOOP = [
    'brief: { agent: a }',
    'style: { agent: a }',
    'refine:',
    '  loop:',
    '    steps:',
    '      draft: { agent: a, input: "${{ [steps.brief.output, previous, pass] }}", compensate: { agent: b } }',
    '      judge: { agent: a, needs: draft, fallback: { person: true }, onFailure: escalate }',
    '    until: ${{ steps.judge.output.ok && output != steps.style.output }}',
    '    max: 3',
    '    output: ${{ steps.draft.output }}',
  ];

  it('needs what it lists and what its expressions name, once each', () => {
    const members = membersOf(
      'last: { agent: a, needs: [b, b], input: { x: ["${{ steps.b.output }} ${{ steps[\'c\'].state }}"] } }',
      'b: { agent: a, needs: [], input: "${{ \'steps.c\' }}" }',
      'c: { agent: a, fallback: { value: "${{ has(steps.b.output.x) }}" } }',
    );
    expect(members.map((member) => member.needs)).toEqual([['b', 'c'], undefined, ['b']]);
  });

  it('makes a loop need the outer steps that are named within it', () => {
    const { needs, step } = membersOf(...LOOP)[2];
    expect(needs).toEqual(['brief', 'style']);
    expect(step).toMatchObject({
      kind: 'loop',
      max: 3,
      body: { kind: 'graph', name: 'refine', output: '${{ steps.draft.output }}' },
    });
    expect(step.body.members.map((member) => member.needs)).toEqual([undefined, ['draft']]);
  });

  it('numbers every step, has a compensation only when needed, and holds nothing undefined', () => {
    const workflow = workflowOf(...LOOP);
    const steps = stepsWithin(workflow.root);
    expect(steps.map((step) => step.id)).toEqual([...steps.keys()]);
    expect(workflow.root).toMatchObject({ name: 'w', compensation: { kind: 'compensation' } });
    expect(workflowOf('a: { agent: a }').root).not.toHaveProperty('compensation');
    JSON.stringify(workflow, (_key, part) => (expect(part).toBeDefined(), part));
  });

  it('knows its longest chain of timers', () => {
    const { waitsMs } = workflowOf(
      'c: { wait: { for: 1s }, needs: [a, b], onFailure: escalate }',
      'a: { wait: { for: 2s } }',
      'b: { wait: { for: 5s }, forEach: [1, 2] }',
    );
    expect(waitsMs).toBe(6000);
  });

  it('may be a chain as long as the limit, and counts the steps in loops', () => {
    const chain = Array.from(
      { length: 1000 },
      (_, n) => `s${n}: { agent: a, needs: [${n ? `s${n - 1}` : ''}] }`,
    );
    expect(workflowOf(...chain).root.members).toHaveLength(1000);
    expect(refused(parse(workflowWith(...chain, 'more: { agent: a }'))).message).toContain('limit of 1000');
    expect(refused(parse(workflowWith(...LOOP), { maxWorkflowSteps: 4 })).message).toContain('limit of 4');
  });

  it('shows a cycle', () => {
    const text = workflowWith(
      'start: { agent: a, needs: [a] }',
      'a: { agent: a, needs: [b] }',
      'b: { agent: a, when: "${{ steps.c.output }}" }',
      'c: { agent: a, needs: [a] }',
    );
    expect(refused(parse(text)).message).toMatch(/^line 5, .*cycle: a → b → c → a\.$/);
  });

  it("refuses a wait that is longer than the workflow's ttl", () => {
    const text = `${workflowWith('a: { wait: { for: 2h } }')}ttl: 1h`;
    expect(refused(parse(text)).message).toMatch(/^line 4, .*longer than the workflow's ttl of 1h/);
  });
});

describe('a mistake in a step', () => {
  it.each([
    ['{ agnet: a }', '.agnet', 'Did you mean "agent"?'],
    ['{ scirpt: 1 }', '.scirpt', 'Did you mean "script"?'],
    ['{ input: 1 }', '', 'One of the keys "agent", "script"'],
    ['a', '', 'Expected a map'],
    ['{ agent: a, script: 1 }', '.script', 'Only one of'],
    ['{ agent: Big }', '.agent', 'lowercase'],
    ['{ agent: a, critical: yes }', '.critical', 'true or false'],
    ['{ script: 1, retry: {} }', '.retry', 'Unknown key'],
    ['{ agent: a, timeout: 30 }', '.timeout', 'a duration such as'],
    ['{ agent: a, lease: 0s }', '.lease', 'above 0'],
    ['{ agent: a, retry: { attempts: 0 } }', '.retry.attempts', 'from 1'],
    ['{ agent: a, retry: { backoff: 2s, maxBackoff: 1s } }', '.retry.backoff', 'above maxBackoff'],
    ['{ agent: a, priority: 101 }', '.priority', '-100 to 100'],
    ['{ agent: a, onFailure: contineu }', '.onFailure', 'Did you mean "continue"?'],
    ['{ agent: a, concurrency: 2 }', '.concurrency', 'only to a step with forEach'],
    ['{ agent: a, join: any }', '.join', 'needs no other step'],
    ['{ agent: a, needs: [triage, traige] }', '.needs[1]', 'Did you mean "triage"?'],
    ['{ agent: a, needs: [s] }', '', 's → s'],
    ['{ script: ["${{ steps.traige.output }}"] }', '.script[0]', 'Did you mean "triage"?'],
    ['{ script: "${{ steps.triage.outputs }}" }', '.script', 'Did you mean "output"?'],
    ['{ script: "${{ triage.output }}" }', '.script', 'Did you mean "steps.triage"?'],
    ['{ script: "${{ inputs.a }}" }', '.script', 'Did you mean "input"?'],
    ['{ script: "${{ run.name }}" }', '.script', 'only id'],
    ['{ script: "${{ item }}" }', '.script', 'forEach'],
    ['{ script: 1, forEach: [], when: "${{ item }}" }', '.when', 'forEach'],
    ['{ script: "${{ error }}", fallback: { value: 1 } }', '.script', 'in a fallback'],
    ['{ script: "${{ 1 + }}" }', '.script', 'not valid CEL'],
    ['{ script: "${{ input.matches(\'(\') }}" }', '.script', 'not valid in RE2'],
    ['{ script: { "${{ input }}": 1 } }', '.script["${{ input }}"]', "A key can't hold an expression"],
    ['{ agent: a, when: input.ok }', '.when', 'one ${{ }} expression'],
    ['{ agent: a, when: "${{ input.n }} > 1" }', '.when', 'no text around it'],
    ['{ agent: a, forEach: 3 }', '.forEach', 'a list'],
    ['{ wait: { for: soon } }', '.wait.for', 'a duration'],
    ['{ wait: { for: 2h }, ttl: 1h }', '.ttl', 'shorter than the wait'],
    ['{ wait: {} }', '.wait', '"for", "signal"'],
    ['{ review: { expected: 1 } }', '.review', '"actual" is missing'],
    ['{ review: { actual: 1, ttl: 1h }, ttl: 2h }', '.ttl', 'a ttl already'],
    ['{ agent: a, fallback: { person: false } }', '.fallback.person', 'Expected true'],
    ['{ loop: { steps: { x: { script: 1 } }, until: true } }', '.loop', '"max" is missing'],
    ['{ loop: { steps: {}, until: true, max: 1 } }', '.loop.steps', 'one or more steps'],
    [
      '{ loop: { steps: { triage: { script: 1 } }, until: true, max: 1 } }',
      '.loop.steps.triage',
      'outside this loop',
    ],
    ['{ loop: { steps: { x: { script: "${{ steps.s.output }}" } }, until: true, max: 1 } }', '', 's → s'],
    ['{ loop: { steps: { a-b: { script: 1 } }, until: true, max: 1 } }', '.loop.steps.a-b', 'draftReply'],
  ])('%s is the one mistake reported', (source, path, cause) => {
    const refusal = refused(parse(workflowWith('triage: { agent: a }', `s: ${source}`)));
    expect(refusal).toMatchObject({
      code: 'invalid-definition',
      details: { errors: [{ line: 5, path: `steps.s${path}`, message: expect.stringContaining(cause) }] },
    });
  });
});
