import { Desk } from '../engine.fixture.js';

describe('a graph', () => {
  const DIAMOND = `
steps:
  top: { agent: a }
  left: { agent: b, input: "\${{ steps.top.output }}" }
  right: { agent: c, needs: [top] }
  bottom: { agent: d, input: { sum: "\${{ steps.left.output + steps.right.output }}" } }`;

  it('runs side by side what no dependency forbids, and joins it', () => {
    const desk = Desk.running(DIAMOND, 'go');
    desk.task('top').complete(1);
    expect(desk.openTasks).toEqual(['left', 'right']);
    expect([desk.task('left').input, desk.task('right').input]).toEqual([1, 'go']);
    desk.task('right').complete(0.5);
    expect(desk.states.bottom).toBe('pending');
    desk.task('left').complete(2);
    expect(desk.task('bottom').input).toEqual({ sum: 2.5 });
    desk.task('bottom').complete('done');
    expect(desk.view).toMatchObject({
      state: 'completed',
      output: { top: 1, left: 2, right: 0.5, bottom: 'done' },
    });
    expect(desk.events('step-opened').at(-1).data.reads).toEqual(['left', 'right']);
  });

  it("fails with a step's code, cancels its siblings and starts nothing more", () => {
    const desk = Desk.running(DIAMOND);
    desk.task('top').complete(1);
    desk.task('left').failForGood();
    expect(desk.view).toMatchObject({
      state: 'failed',
      error: { code: 'boom', message: 'Step left: It broke.' },
    });
    expect(desk.states).toEqual({ top: 'completed', left: 'failed', right: 'canceled', bottom: 'skipped' });
    expect(desk.events('failure-recorded')[0].data).toMatchObject({
      agent: 'b',
      errorType: 'boom',
      affectedAgents: ['c', 'd'],
    });
    expect(desk.log().events.at(-1).type).toBe('run-closed');
  });

  it.each([
    ['skipped', 'when: "${{ false }}"'],
    ['failed', 'onFailure: continue'],
  ])('skips what needs a %s step, unless its join allows it', (state, option) => {
    const desk = Desk.running(`
steps:
  guard: { agent: a, ${option} }
  fine: { script: 1 }
  all: { script: 1, needs: [guard, fine] }
  later: { script: 1, needs: [all] }
  any: { script: 1, needs: [guard, fine], join: any }
  none: { script: 1, needs: [guard], join: any }
  settled: { script: "\${{ steps.guard.state }}", join: settled }`);
    if (state === 'failed') desk.task('guard').failForGood();
    expect(desk.view.state).toBe('completed');
    expect(desk.view.output).toEqual({
      guard: null,
      fine: 1,
      all: null,
      later: null,
      any: 1,
      none: null,
      settled: state,
    });
  });

  it.each([
    ['an input that reads a missing field', 'input: "${{ input.missing }}"'],
    ['a when that is no boolean', 'when: "${{ input.text }}"'],
    ['a forEach that is no list', 'forEach: "${{ input.text }}"'],
  ])('fails a step for %s, and calls no agent', (_what, option) => {
    const desk = Desk.running(`steps:\n  one: { agent: a, ${option} }`, { text: 'yes' });
    expect(desk.view).toMatchObject({ state: 'failed', error: { code: 'expression-error' } });
    expect(desk.events('task-scheduled')).toEqual([]);
  });

  it('never evaluates what a user or an agent wrote', () => {
    const desk = Desk.running('steps:\n  one: { agent: a, input: "say ${{ input }}" }', '${{ run.id }}');
    expect(desk.task('one').input).toBe('say ${{ run.id }}');
  });

  it("keeps to the run's concurrency", () => {
    const steps = ['p', 'q', 'r', 's'].map((name) => `  ${name}: { agent: a }`).join('\n');
    const desk = Desk.running(`steps:\n${steps}`, null, { runConcurrency: 2 });
    expect(desk.openTasks).toEqual(['p', 'q']);
    desk.task('q').complete();
    expect(desk.openTasks).toEqual(['p', 'r']);
  });
});

describe('forEach', () => {
  const each = (options: string) => `
steps:
  each: { agent: a, forEach: "\${{ input }}", input: "\${{ index }}:\${{ item }}", ${options} }
output: \${{ steps.each.output }}`;

  it('keeps a window of items in flight, and gives their results in order', () => {
    const desk = Desk.running(each('concurrency: 2'), ['x', 'y', 'z'], { runConcurrency: 1 });
    expect(desk.openTasks).toEqual(['each/0', 'each/1']);
    for (const path of ['each/1', 'each/2', 'each/0']) desk.task(path).complete(desk.task(path).input);
    expect(desk.view).toMatchObject({ output: ['0:x', '1:y', '2:z'], steps: { each: { attempts: 3 } } });
  });

  it('gives an empty list for no items', () => {
    expect(Desk.running(each(''), []).view.output).toEqual([]);
  });

  it('with minSuccess gives each outcome, and gives up once it is out of reach', () => {
    const enough = Desk.running(each('minSuccess: 1'), [1, 2]);
    enough.task('each/0').failForGood();
    enough.task('each/1').complete('ok');
    expect(enough.view.output).toEqual([{ error: { code: 'boom', message: 'It broke.' } }, { output: 'ok' }]);

    const tooFew = Desk.running(each('minSuccess: 3'), [1, 2, 3]);
    tooFew.task('each/1').failForGood();
    expect(tooFew.view.error?.code).toBe('too-few-successes');
    expect(tooFew.openTasks).toEqual([]);
  });

  it('gets through thousands of items that close at once', () => {
    const items = Array.from({ length: 5000 }, (_, index) => index);
    const desk = Desk.running(
      'steps:\n  each: { script: "${{ item * 2 }}", forEach: "${{ input }}" }',
      items,
    );
    expect(desk.view.output).toEqual({ each: items.map((item) => item * 2) });
  });
});

describe('loop', () => {
  const COUNTING = `
steps:
  base: { script: 10 }
  count:
    loop:
      steps:
        add: { agent: a, input: "\${{ (previous == null ? steps.base.output : previous.add) + pass }}" }
      until: \${{ steps.add.output >= input }}
      max: 3`;
  const echoAll = (desk: Desk) => {
    for (let [path] = desk.openTasks; path; [path] = desk.openTasks)
      desk.task(path).complete(desk.task(path).input);
    return desk.view;
  };

  it('passes each output to the next pass until the condition holds', () => {
    expect(echoAll(Desk.running(COUNTING, 13)).steps.count).toMatchObject({
      output: { add: 13 },
      attempts: 2,
    });
  });

  it('fails with round-limit at max', () => {
    expect(echoAll(Desk.running(COUNTING, 100))).toMatchObject({
      error: { code: 'round-limit' },
      steps: { count: { attempts: 3 } },
    });
  });
});

describe('recovery', () => {
  const step = (options: string) =>
    `steps:\n  one: { agent: a, input: given, ${options} }\n  two: { agent: d, input: "\${{ steps.one.output }}" }`;

  it('gives the same input to a fallback agent, and records that it fired', () => {
    const desk = Desk.running(step('fallback: { agent: b }'));
    desk.task('one/try-1').failForGood();
    expect(desk.task('one/fallback-1')).toMatchObject({ input: 'given', step: 'one' });
    desk.task('one/fallback-1').complete('second best');
    expect(desk.task('two').input).toBe('second best');
    expect(desk.events('failure-recorded')[0].data).toMatchObject({
      fallbackTriggered: 'agent:b',
      affectedAgents: [],
    });
  });

  it('falls back to a value, which can read the error', () => {
    const desk = Desk.running(step('fallback: { value: "${{ error.code }}" }'));
    desk.task('one/try-1').failForGood();
    expect(desk.task('two').input).toBe('boom');
  });

  it.each([
    [{ price: 3 }, 6],
    [{}, 'expression-error'],
  ])('falls back from a script only if it fails, and keeps what it read: %j', (work, expected) => {
    const desk = Desk.running(`steps:
  one: { agent: a }
  twice: { script: '\${{ steps.one.output.price * 2 }}', fallback: { value: '\${{ error.code }}' } }
output: \${{ steps.twice.output }}`);
    desk.task('one').complete(work);
    expect(desk.view.output).toBe(expected);
    expect(desk.events('seam-crossed')).toMatchObject([{ data: { from: 'one', snapshot: { value: work } } }]);
  });

  it('escalates a script that fails', () => {
    const desk = Desk.running('steps:\n  one: { script: "${{ input.missing }}", onFailure: escalate }', {});
    expect(desk.reviews).toMatchObject([{ step: 'one', reason: 'expression-error' }]);
    desk.review('correct', { output: 1, reason: 'I know it.' });
    expect(desk.view.output).toEqual({ one: 1 });
  });

  it("lets a fallback stand in for a review that expired, and never for a person's no", () => {
    const REVIEWED =
      'steps:\n  ask: { review: { actual: 1 }, fallback: { value: 2 } }\n  pay: { agent: a, needs: [ask] }';
    const [rejected, expired] = [Desk.running(REVIEWED), Desk.running(REVIEWED)];
    rejected.review('reject', { reason: 'No.' });
    expired.skip();
    expect([rejected.view.error?.code, rejected.events('task-scheduled')]).toEqual(['review-rejected', []]);
    expect(expired.openTasks).toEqual(['pay']);
  });

  it('falls back to a person', () => {
    const desk = Desk.running(step('fallback: { person: true }'));
    desk.task('one/try-1').failForGood();
    expect(desk.reviews).toMatchObject([{ step: 'one', reason: 'boom', actual: 'given' }]);
    desk.review('correct', { output: 'by hand', reason: 'I know it.' });
    expect(desk.task('two').input).toBe('by hand');
  });

  it('escalates: approval tries again under the same key, and rejection fails with the first code', () => {
    const desk = Desk.running(step('onFailure: escalate'));
    const first = desk.task('one/try-1');
    first.failForGood();
    expect(desk.view.state).toBe('input-required');
    desk.review('approve');
    expect(desk.task('one/try-2').idempotencyKey).toBe(first.idempotencyKey);
    desk.task('one/try-2').failForGood();
    desk.review('reject', { reason: 'Leave it.' });
    expect(desk.view).toMatchObject({
      state: 'failed',
      error: { code: 'boom', message: expect.stringContaining('Leave it.') },
    });
  });
});

describe('compensation', () => {
  const TRIP = `
steps:
  flight: { agent: a, compensate: { agent: d, input: "cancel \${{ output }}" } }
  rooms:
    agent: b
    needs: [flight]
    forEach: [1, 2]
    compensate: { agent: d, input: "free \${{ item }} \${{ output }}" }
  pay: { agent: c, needs: [rooms], compensate: { agent: d } }`;

  function failedAtPayment() {
    const desk = Desk.running(TRIP);
    desk.task('flight').complete('F');
    desk.task('rooms/1').complete('R2');
    desk.task('rooms/0').complete('R1');
    desk.task('pay').failForGood();
    return desk;
  }

  it('undoes finished work one step at a time, the latest first, and then fails', () => {
    const desk = failedAtPayment();
    const undone = [];
    while (desk.openTasks.length === 1) {
      undone.push(desk.task(desk.openTasks[0]!).input);
      desk.task(desk.openTasks[0]!).complete();
    }
    expect(undone).toEqual(['free 1 R1', 'free 2 R2', 'cancel F']);
    expect(desk.view.error).toEqual({ code: 'boom', message: 'Step pay: It broke.' });
  });

  it('goes on past a step that it cannot undo, and names it', () => {
    const desk = failedAtPayment();
    desk.task('undo-all/0').failForGood();
    desk.task('undo-all/1').complete();
    desk.task('undo-all/2').complete();
    expect(desk.view.error?.message).toBe('Step pay: It broke. Not undone: rooms/0.');
  });
});
