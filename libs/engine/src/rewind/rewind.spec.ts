import { Payload, Refusal } from '#contracts';
import { Desk, RUN } from '../engine.fixture.js';
import { POLICY_LOG } from '../logs.js';
import { eventView, eventViewWithHeldOut } from '../views/event-view.js';
import { snapshotsOf } from '../views/snapshot-view.js';
import { planRewind } from './plan-rewind.js';
import { relianceOn, startOfRewind } from './start-rewind.js';

const TEAM = 'kind: Agent\nname: a\nroster: [b]';

function running(body: string) {
  const desk = new Desk(`${TEAM}\n---\nkind: Workflow\nname: w\n${body}`);
  desk.start('x');
  return desk;
}

function plan(old: Desk, step: string, output?: unknown) {
  const payload = output === undefined ? undefined : Payload.of(output as any);
  const made = planRewind(old.run, [step], payload, { policy: old.log(POLICY_LOG).state });
  if (made instanceof Refusal) throw made;
  return made;
}

/** The new run is on a desk that doesn't know the workflow, as it must bring all that it needs. */
function rewound(old: Desk, step: string, output?: unknown) {
  const desk = new Desk(TEAM);
  const rewindOf = { run: old.run.id, step, reason: 'Why not.' };
  desk.send({
    ...startOfRewind(old.run, { name: 'operator', roles: [] }),
    seeds: plan(old, step, output).seeds,
    rewindOf,
  });
  return desk;
}

function finish(desk: Desk, answer = (path: string): unknown => path): string[] {
  const called: string[] = [];
  for (let [path] = desk.openTasks; path !== undefined; [path] = desk.openTasks) {
    called.push(path);
    desk.task(path).complete(answer(path), { inputTokens: 10 });
  }
  return called;
}

describe('a rewind', () => {
  const DIAMOND = `
steps:
  top: { agent: a }
  left: { agent: b, input: "\${{ steps.top.output }}" }
  right: { agent: c, needs: [top] }
  after: { agent: c, needs: [left] }
  bottom: { agent: d, input: ["\${{ steps.left.output }}", "\${{ steps.right.output }}"] }`;
  function diamond() {
    const desk = running(DIAMOND);
    finish(desk);
    return desk;
  }

  it('does a step again, with all that needs it, and keeps the rest', () => {
    const old = diamond();
    expect(plan(old, 'left').again).toMatchObject(
      ['left', 'after', 'bottom'].map((path) => ({ path, usage: { inputTokens: 10 } })),
    );
    const desk = rewound(old, 'left');
    expect(finish(desk)).toEqual(['left', 'after', 'bottom']);
    expect(desk.view).toMatchObject({
      output: old.view.output,
      rewindOf: old.run.id,
      usage: { inputTokens: 30 },
    });
    expect(desk.events('step-reused').map(({ data }) => data.saving.inputTokens)).toEqual([10, 10]);
  });

  it('is no way round the comparison that a takeover needs', () => {
    const old = running('steps:\n  s: { agent: a }');
    old.send({ type: 'freeze', scope: 'run', target: RUN, reason: 'Stop.' }, POLICY_LOG);
    old.send({ type: 'tick' });
    old.send({ type: 'take-over', step: 's', action: 'retry' });
    expect(planRewind(old.run, ['s'], undefined, { policy: old.log(POLICY_LOG).state })).toMatchObject({
      code: 'comparison-required',
    });
  });

  it('resumes after a failed receipt, without running the earlier steps again', () => {
    const old = running('steps:\n  s: { agent: a }\n  t: { agent: b, needs: [s], retry: { attempts: 1 } }');
    old.task('s').complete();
    old.task('t').reply({ type: 'ack', nonce: 'n', hash: `sha256:${'0'.repeat(64)}` });
    expect(old.view.error?.code).toBe('hash-mismatch');
    const desk = rewound(old, 't');
    expect([finish(desk), desk.view.state]).toEqual([['t'], 'completed']);
  });

  it('shows nothing of a kept verdict in its trace', () => {
    const old = running(
      'steps:\n  s: { agent: a, verify: { objective: Add, artefact: sum, verifiers: [b] } }\n  t: { agent: c }',
    );
    finish(old, (path) => (path.includes('check') ? { pass: true, score: 1, feedback: 'SECRET' } : path));
    const kept = rewound(old, 't').events('result-kept');
    expect(JSON.stringify(kept.map((event) => eventViewWithHeldOut(event, undefined)))).toContain('SECRET');
    expect(JSON.stringify(kept.map((event) => eventView(event, undefined)))).not.toContain('SECRET');
  });

  it('takes a corrected output, which a second rewind keeps', () => {
    const desk = rewound(diamond(), 'left', 'mended');
    expect(desk.task('bottom')).toMatchObject({
      input: ['mended', 'right'],
      authority: { chain: ['anonymous', 'operator', 'd'] },
    });
    finish(desk);
    const again = rewound(desk, 'right');
    expect(finish(again)).toEqual(['right', 'bottom']);
    expect(again.view.steps.left?.output).toBe('mended');
  });

  it('resumes a failed run at its failure, and repeats no failure that a fallback made up for', () => {
    const old = running(
      'steps:\n  one: { agent: a, fallback: { agent: b } }\n  two: { agent: c, needs: [one] }',
    );
    old.task('one/try-1').failForGood();
    old.task('one/fallback-1').complete(1);
    old.task('two').failForGood();
    expect(finish(rewound(old, 'two'))).toEqual(['two']);
  });

  it('does one item of many again, and in a loop the passes from the change on', () => {
    const old = running(`
steps:
  each: { agent: a, forEach: [1, 2, 3] }
  l: { loop: { max: 3, until: "\${{ pass == 3 }}", steps: { s: { agent: b } } } }`);
    finish(old);
    expect(finish(rewound(old, 'each/1'))).toEqual(['each/1']);
    expect(finish(rewound(old, 'l/2/s'))).toEqual(['l/2/s', 'l/3/s']);
  });

  it("keeps a crew's earlier hops, and who they handed off to", () => {
    const old = running('steps: { c: { crew: { members: [a, b, c] } } }');
    old.task('c/hop-0').handOff('c', 1);
    old.task('c/hop-1').failForGood();
    expect(rewound(old, 'c/hop-1').events('task-scheduled')).toMatchObject([
      { node: 'c/hop-1', data: { agent: 'c' } },
    ]);
  });

  it('asks a question again without repeating the subtask or the checkpoint before it', () => {
    const old = running('steps: { s: { agent: a } }');
    const brief = {
      type: 'delegate',
      agent: 'b',
      outputFormat: '.',
      tools: [],
      sources: [],
      boundaries: [],
      callBudget: 0,
    };
    const ask = { q: { type: 'ask', question: '?' } };
    old.task('s').reply({ type: 'checkpoint', key: 'before', value: 1 });
    old.task('s').suspend({ bump: { ...brief, objective: 'Bump.' } });
    old.task('s/@bump').complete(1);
    old.task('s').suspend(ask);
    old.review('approve');
    old.task('s').reply({ type: 'checkpoint', key: 'after', value: 2 });
    old.task('s').complete('done');

    const desk = rewound(old, 's/@q');
    desk.task('s').suspend({ bump: { ...brief, objective: 'Worded otherwise.' } });
    expect([desk.task('s').saved, desk.task('s').answers.bump.output]).toEqual([{ before: 1 }, 1]);
    desk.task('s').suspend(ask);
    expect(desk.reviews).toHaveLength(1);
  });

  it("holds a supplied answer to the subtask's brief as it is now", () => {
    const brief = {
      type: 'delegate',
      agent: 'b',
      objective: 'List.',
      tools: [],
      sources: [],
      boundaries: [],
      callBudget: 0,
    };
    const old = running('steps: { s: { agent: a } }');
    old.task('s').suspend({ list: { ...brief, outputFormat: 'Any.' } });
    finish(old);

    const desk = rewound(old, 's/@list', 'no list');
    desk.task('s').suspend({ list: { ...brief, outputFormat: { type: 'array' } } });
    expect(desk.task('s').answers.list).toMatchObject({
      state: 'failed',
      error: { code: 'contract-breach' },
    });
  });

  it('names the critical steps that would be done a second time, and no others', () => {
    const old = running(
      'steps:\n  q: { agent: a }\n  pay: { agent: b, critical: true, needs: [q] }\n  tell: { agent: c, needs: [pay] }',
    );
    finish(old);
    expect(plan(old, 'q').criticalSteps).toEqual([]);
    old.review('approve');
    finish(old);
    expect(
      [plan(old, 'q'), plan(old, 'tell'), plan(old, 'pay', 1)].map(({ criticalSteps }) => criticalSteps),
    ).toEqual([['pay'], [], []]);
    expect(finish(rewound(old, 'tell'))).toEqual(['tell']);
    expect(rewound(old, 'pay/action').reviews).toMatchObject([{ reason: 'critical' }]);
    expect(() => plan(old, 'pay/approval', 9000)).toThrow('decided, and not supplied');
  });

  it('does again what a compensation has undone', () => {
    const old = running(
      'steps:\n  book: { agent: a, compensate: { agent: d } }\n  pay: { agent: b, needs: [book] }',
    );
    old.task('book').complete(1);
    old.task('pay').failForGood();
    finish(old);
    expect(finish(rewound(old, 'pay'))).toEqual(['book', 'pay']);
  });

  it('refuses a step that the run never opened, with the nearest', () => {
    expect(() => plan(diamond(), 'lefft')).toThrow('Did you mean "left"?');
  });
});

describe('what results rested on', () => {
  it('is kept with each, through a rewind too', () => {
    const old = running('steps:\n  one: { agent: a, input: { fee: 1 } }\n  two: { agent: b, needs: [one] }');
    const worldModel = { sources: { tax: 'v1' } };
    old
      .task('one')
      .reply({ type: 'result', output: { fee: 2 }, worldModel, declaration: { confidenceScore: 0.5 } });
    finish(old);
    const desk = rewound(old, 'two');
    const differences = [{ path: '/fee', expected: 1, actual: 2 }];
    for (const { run } of [old, desk]) {
      expect(snapshotsOf(run)[0]).toMatchObject({
        path: 'one',
        agent: 'a',
        worldModel,
        differences,
        declaration: { confidenceScore: 0.5 },
      });
      expect(['v1', 'v2'].map((version) => relianceOn(run, 'tax', version).steps)).toEqual([['one'], []]);
    }
  });
});
