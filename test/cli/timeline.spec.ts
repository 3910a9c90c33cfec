import { formatTime } from '#contracts';
import { eventView } from '#engine';
import { kindOf } from '#contracts';
import { textOf } from '../../apps/cli/src/output/terminal.js';
import { Timeline } from '../../apps/cli/src/output/timeline.js';
import { Desk } from '../../libs/engine/src/engine.fixture.js';

function told(desk: Desk): string {
  const timeline = new Timeline(desk.view, 'brief');
  return desk
    .log()
    .events.flatMap((event) => timeline.event(eventView(event))?.map(textOf).join('') ?? [])
    .join('\n');
}

/** A quote that expires while a person looks at it. */
function approvedLate(onExpiry: string) {
  const desk = new Desk(`
- { kind: Contract, name: quote, version: 1.0.0, declaration: { required: true } }
- { kind: Agent, name: a, serves: [quote@1] }
- kind: Workflow
  name: w
  steps:
    quote: { agent: a, onExpiry: ${onExpiry} }
    look: { review: { actual: "\${{ steps.quote.output }}" } }
    use: { agent: b, input: "\${{ steps.look.output }}" }`);
  const quote = () => {
    const declaration = {
      confidenceScore: 1,
      sourceVersion: '1',
      expirationTimestamp: formatTime(desk.now + 1000),
    };
    desk.task('quote').reply({ type: 'result', output: 7, declaration });
  };
  desk.start();
  quote();
  desk.now += 2000;
  desk.review('approve');
  return { desk, quote };
}

test('tells of a step that is redone, and of a review that is not asked twice', () => {
  const { desk, quote } = approvedLate('redo');
  quote();
  expect(told(desk)).toMatch(
    /quote +to be done again: result-expired[^]*look +a person has passed the same before/,
  );
});

test('tells of an expired result that a person lets through', () => {
  const { desk } = approvedLate('escalate');
  expect(desk.reviews.map(kindOf)).toEqual(['result-expired']);
  desk.review('approve', { reason: 'Near enough.' });
  expect(told(desk)).toMatch(/needs a person: result-expired[^]*use +goes on with a result that has expired/);
});

test('tells of a critical step, a denial and a grant', () => {
  const desk = new Desk(`
- { kind: Agent, name: a, grants: [read, refund] }
- { kind: Workflow, name: w, grants: [read], steps: { pay: { agent: a, critical: true } } }`);
  desk.start();
  expect(desk.reviews.map(kindOf)).toEqual(['critical']);
  desk.review('approve');
  desk.task('pay/action').suspend({ first: { type: 'authorize', grant: 'close' } });
  desk.task('pay/action').suspend({ second: { type: 'authorize', grant: 'refund' } });
  expect(desk.reviews.map(kindOf)).toEqual(['auth-required']);
  desk.actor = 'officer';
  desk.review('approve');
  expect(told(desk)).toMatch(/authorize denied to a: .*grant close[^]*given the grant refund by officer/);
});

test.each(['question', 'deadlock'])(
  "takes a failure with the code %s for no more than a step's escalation",
  (code) => {
    const desk = Desk.running('steps: { s: { agent: a, onFailure: escalate } }', {
      goal: 1,
      results: [null],
    });
    desk.task('s/try-1').fail({ error: { code, message: 'It broke.' }, retryable: false });
    expect(desk.reviews.map(kindOf)).toEqual(['escalation']);
  },
);

test("shows an event from a newer coordinator as it is, without obeying what's in it", () => {
  const desk = Desk.running('steps: { s: { agent: a } }');
  const event = { ...eventView(desk.log().events[0]), type: 'toString', data: { says: '\x1b[2J' } };
  expect(new Timeline(desk.view, 'full').event(event)?.map(textOf).join('')).toContain(
    'toString ({"says":"\\u001b[2J"})',
  );
});
