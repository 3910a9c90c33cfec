import { HybridClock, seededRandom } from '#clock';
import { DEFAULT_LIMITS, type Effect, type Limits, Payload, Refusal } from '#contracts';
import { parseDefinitions } from '#definitions';
import type { Command, StartRun } from './commands.js';
import { nextDeadline } from './kernel/deadlines.js';
import { parseReviewId, POLICY_LOG } from './logs.js';
import { machineOf } from './machines.js';
import { openReviews } from './views/review-view.js';
import { runView } from './views/run-view.js';

export const RUN = 'a'.repeat(24);
const AGENTS = ['a', 'b', 'c', 'd'].map((name) => `kind: Agent\nname: ${name}`).join('\n---\n');

/** Drives the pure engine by hand: no store, no bus, and a clock that is a number. */
export class Desk {
  now = Date.UTC(2030, 0, 1);
  restoredAtMs: number | undefined;
  actor: string | undefined;
  hasEncryptionKey: boolean | undefined;
  effects: Effect[] = [];
  readonly limits: Limits;
  private readonly logs = new Map<string, { state: any; events: any[] }>();
  private readonly hlc = new HybridClock({ now: () => this.now }, 'desk');
  private readonly random = seededRandom(1);

  /** The agents a, b, c and d exist. */
  constructor(definitions = '', limits: Partial<Limits> = {}) {
    this.limits = { ...DEFAULT_LIMITS, ...limits };
    this.apply(AGENTS);
    if (definitions) this.apply(definitions);
  }

  /** Starts a run of the workflow with this body. */
  static running(body: string, input: any = null, limits: Partial<Limits> = {}): Desk {
    const desk = new Desk(`kind: Workflow\nname: w\n${body}`, limits);
    desk.start(input);
    return desk;
  }

  apply(text: string) {
    const parsed = parseDefinitions([{ text }], this.limits);
    const refusal =
      parsed instanceof Refusal ? parsed : this.send({ type: 'apply', parsed }, POLICY_LOG).refusal;
    if (refusal) throw refusal;
  }

  log(id = RUN) {
    if (!this.logs.has(id)) this.logs.set(id, { state: machineOf(id).empty(id), events: [] });
    return this.logs.get(id)!;
  }

  decide(command: Command, id = RUN) {
    const { now, random, limits, restoredAtMs, actor, hasEncryptionKey } = this;
    const policy = this.log(POLICY_LOG).state;
    const context = {
      namespace: 'default',
      now,
      hlc: this.hlc.tick(),
      random,
      policy,
      limits,
      logBytes: 0,
      restoredAtMs,
      actor,
      hasEncryptionKey,
    };
    return machineOf(id).decide(this.log(id).state, command, context);
  }

  send(command: Command, id = RUN) {
    const [machine, log, decision] = [machineOf(id), this.log(id), this.decide(command, id)];
    this.effects = [];
    for (const event of decision.events) {
      log.state = machine.evolve(log.state, event);
      log.events.push(event);
      this.effects.push(...machine.effects(log.state, event));
      this.hlc.observe(event.hlc);
    }
    this.effects.push(...(decision.effects ?? []));
    return decision;
  }

  start(input: any = null, options: Partial<StartRun> = {}) {
    return this.send({ type: 'start', target: { workflow: 'w' }, input: Payload.of(input), ...options });
  }

  render(key: string, id = RUN): any {
    return machineOf(id).render(this.log(id).state, key, 'default');
  }

  /** The messages that the last command put in the outbox. */
  sent(id = RUN): any[] {
    return this.effects.flatMap((effect) => (effect.type === 'send' ? [this.render(effect.key, id)] : []));
  }

  get run() {
    return this.log().state.run;
  }

  get view() {
    return runView(this.run);
  }

  get reviews() {
    return openReviews(this.run);
  }

  events(type: string, id = RUN): any[] {
    return this.log(id).events.filter((event) => event.type === type);
  }

  get states() {
    return Object.fromEntries(Object.entries(this.view.steps).map(([name, { state }]) => [name, state]));
  }

  /** The paths of the tasks that have an open attempt. */
  get openTasks(): string[] {
    return [...this.run.attempts.values()].filter(({ end }) => !end).map(({ path }) => path);
  }

  /** The open attempt at a path as its agent would get it, with ways to answer. */
  task(path: string) {
    const { seq } = [...this.run.attempts.values()].findLast(
      (attempt) => attempt.path === path && !attempt.end,
    );
    const { body, hash } = this.render(`task:${seq}`);
    const message = JSON.parse(body);
    const reply = (fields: object, skewMs?: number) =>
      this.send({
        type: 'reply',
        attempt: seq,
        skewMs,
        reply: { id: message.id, token: message.token, ...fields } as any,
      });
    return {
      ...message,
      seq,
      body,
      hash,
      reply,
      ack: (nonce = 'first') => reply({ type: 'ack', nonce, hash }),
      complete: (output: any = null, usage?: object) => reply({ type: 'result', output, usage }),
      handOff: (to: string, input: any = null) => reply({ type: 'handoff', to, input }),
      suspend: (requests: object) => reply({ type: 'suspend', requests }),
      fail: (fields: object = {}) =>
        reply({ type: 'failure', error: { code: 'boom', message: 'It broke.' }, ...fields }),
      failForGood: () =>
        reply({ type: 'failure', error: { code: 'boom', message: 'It broke.' }, retryable: false }),
    };
  }

  review(verdict: 'approve' | 'reject' | 'correct', fields: object = {}) {
    const { seq, revision } = parseReviewId(this.reviews[0]!.id)!;
    return this.send({
      type: 'decide-review',
      review: seq,
      revision,
      verdict,
      ...fields,
    });
  }

  /** Moves to the run's next deadline and ticks, and on past mere reminders. Answers how long that took. */
  skip(): number {
    const waitedMs = nextDeadline(this.run)! - this.now;
    this.now += waitedMs;
    const { events } = this.send({ type: 'tick' });
    return events.at(-1)?.type === 'review-reminder' ? waitedMs + this.skip() : waitedMs;
  }
}
