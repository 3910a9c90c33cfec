import { ERASED, type Failure, isObject, type Json, MASK, Payload } from '#contracts';
import { hasExpression, type Step, type TaskStep, UNPLANNED } from '#definitions';
import type { Change, RunEvent, Submission } from '../kernel/events.js';
import { Plan, topStep } from '../kernel/plan.js';
import type { Event } from '../machine.js';
import { type Marks, NONE, replaceMarked, united } from './marks.js';
import { declaredMarks, planMarks, type Side, signalSlot, slotOf } from './plan-marks.js';
import type { Privacy } from './privacy.js';
import { Secrets, textsIn } from './secrets.js';
import { isFreeText, outlineOf } from './texts.js';

/** Takes the place of each payload of a run that is read without its key. */
export const ERASED_PAYLOAD = Payload.of(ERASED);

/** How a run's values are shown. */
export interface Lens {
  value(payload: Payload): Json;
  /** A payload or a free text, as it stands in this field of an event. */
  field(event: Pick<Event, 'type' | 'node'>, field: string, value: unknown): unknown;
  failure(failure: Failure): Failure;
}

/** For a plain run, and for a reveal. */
export const UNVEILED: Lens = {
  value: ({ value }) => value,
  field: (_event, _field, value) => (value instanceof Payload ? value.value : value),
  failure: (failure) => failure,
};

/** Muster puts these together from several values, so no path leads to what is marked in them. */
const COMPOSED = new Set([
  'briefing',
  'feedback',
  'result',
  'state',
  'detail',
  'thread',
  'affinity',
  'requestHash',
  'questionHash',
]);

/** Its payloads belong to a step that may not have opened yet. */
const AHEAD_OF_STEP = 'result-kept';

/** These are an agent's work on its way to an output. */
const DRAFTS = new Set(['value', 'votes', 'decision', 'progress', 'note', 'args']);

/**
 * Masks a private run. It hears the run's events, and learns from them which payloads have marks and what
 * stands there. Marked places are masked, and so is any text that quotes a value from one.
 */
export class Veil implements Lens {
  private readonly plan: Plan;
  private readonly workflow: string;
  private readonly slots: ReadonlyMap<string, Marks>;
  private readonly steps = new Map<string, Step>();
  /** A payload that is passed on whole has the marks of every place where it stands. */
  private readonly marks = new Map<Payload, Marks>();
  private readonly secrets = new Secrets();

  private constructor(
    terms: Submission,
    private readonly privacy: Privacy,
  ) {
    this.plan = Plan.in(terms.plan);
    this.workflow = terms.workflow ?? terms.agent ?? '';
    this.slots = planMarks(this.plan, privacy);
  }

  /** Undefined for a plain run, and for one that is read without its key, which has nothing left to mask. */
  static over(terms: Submission): Veil | undefined {
    return terms.privacy && terms.input !== ERASED_PAYLOAD ? new Veil(terms, terms.privacy) : undefined;
  }

  hear({ type, node, data }: RunEvent): void {
    if (this.privacy.isAll) return;
    if ('quotes' in data && data.quotes) this.secrets.learn(data.quotes.value);
    if (type === 'run-submitted') this.note(data.input, this.slot(this.workflow), true);
    if (type === 'run-started' || type === 'step-opened') {
      this.steps.set(
        node,
        typeof data.step === 'number' ? this.plan.step(this.workflow, data.step) : data.step,
      );
      this.noteAt(node, 'input', data.input);
    }
    if (type === 'run-closed' || type === 'step-closed' || type === 'step-held')
      this.noteAt(node, 'output', data.output);
    if (type === 'step-taken-over') this.noteChange(data);
    if (type === 'review-approved') this.noteAt(node, 'output', data.output);
    if (type === 'review-opened') this.noteAt(node, 'expected', data.expected);
    if (type === 'task-gathered') this.learnFromPosts(data.briefing.value);
    if (type === 'signal-received') {
      const isPrivatePost = this.learnFromPosts(data.body.value);
      this.note(
        data.body,
        isPrivatePost ? [['body']] : this.slot(signalSlot(this.workflow, data.name)),
        true,
      );
    }
  }

  value(payload: Payload): Json {
    if (this.privacy.isAll) return MASK;
    return this.secrets.maskIn(replaceMarked(payload.value, this.marks.get(payload) ?? NONE));
  }

  field({ type, node }: Pick<Event, 'type' | 'node'>, field: string, value: unknown): unknown {
    if (value instanceof Payload) {
      const isDraft = DRAFTS.has(field) && this.marksAt(node, 'output').length > 0;
      return isDraft || COMPOSED.has(field) || type === AHEAD_OF_STEP ? MASK : this.value(value);
    }
    if (!isFreeText(type, field, value)) return value;
    const text = value as Json;
    // Whoever audits a reveal must be able to read why it was made.
    const isHidden =
      type === 'run-revealed' ? this.isQuoting(text) : COMPOSED.has(field) || this.betrays(text);
    return isHidden ? outlineOf(field, text, MASK) : text;
  }

  failure(failure: Failure): Failure {
    return this.betrays({ ...failure }) ? { code: failure.code, message: MASK } : failure;
  }

  /** Whether a task's key is made from something sensitive. For a route's task, any expression is taken to be. */
  hasSensitiveKey(step: TaskStep, key: 'fairnessKey' | 'thread'): boolean {
    const template = step[key];
    if (typeof template !== 'string' || !hasExpression(template)) return false;
    return (
      this.privacy.isAll ?? (step.id === UNPLANNED || this.slot(slotOf(this.workflow, step, key)).length > 0)
    );
  }

  /** The secrets that another run must know in order to mask this value, which it is given. */
  quotesIn(value: Json | undefined): Payload | undefined {
    const found = this.privacy.isAll ? textsIn(value) : this.secrets.in(keysAndTextsIn(value));
    const quotes = [...new Set(found)];
    return quotes.length > 0 ? Payload.of(quotes) : undefined;
  }

  /** An expression's error can show any piece of what it read, however short. */
  private betrays(text: Json): boolean {
    const isExpressions = isObject(text) && text.code === 'expression-error';
    return this.privacy.isAll === true || isExpressions || this.isQuoting(text);
  }

  private isQuoting(text: Json): boolean {
    return [...textsIn(text)].some((one) => this.secrets.areIn(one));
  }

  private slot(name: string): Marks {
    return this.slots.get(name) ?? NONE;
  }

  private marksAt(node: string, side: Side): Marks {
    const step = this.steps.get(node);
    if (!step) return NONE;
    return united(this.slot(slotOf(this.workflow, step, side)), declaredMarks(this.privacy, step, side));
  }

  /** Only what leaves the run can come back quoted, so only there are the values learned. */
  private noteAt(node: string, side: Side, payload: Payload | undefined): void {
    const kind = this.steps.get(node)?.kind;
    if (payload) this.note(payload, this.marksAt(node, side), kind === 'task' || kind === 'child');
  }

  /** A person can give its output to a step that has not opened. */
  private noteChange({ path, action, expected }: Change): void {
    const step = this.steps.get(path) ?? topStep(this.plan.workflow(this.workflow).root, path);
    if (step) this.steps.set(path, step);
    this.noteAt(path, action === 'edit' ? 'input' : 'output', expected);
  }

  private note(payload: Payload, marks: Marks, canBeQuoted: boolean): void {
    if (marks.length === 0) return;
    this.marks.set(payload, united(this.marks.get(payload) ?? NONE, marks));
    if (!canBeQuoted) return;
    replaceMarked(payload.value, marks, (part, key) => {
      this.secrets.learn(part, key);
      return part;
    });
  }

  /** Learns the words of mail, topic messages and turns that private runs wrote. Answers whether this is one. */
  private learnFromPosts(value: Json | undefined): boolean {
    if (typeof value !== 'object' || value === null) return false;
    if (!isObject(value) || value.sensitive !== true) {
      for (const member of Object.values(value)) this.learnFromPosts(member);
      return false;
    }
    const { body = null, input = null, output = null } = value;
    this.secrets.learn([body, input, output]);
    return true;
  }
}

function keysAndTextsIn(value: Json | undefined): string {
  if (!isObject(value)) return Array.isArray(value) ? value.map(keysAndTextsIn).join('\0') : String(value);
  return Object.entries(value).flat().map(keysAndTextsIn).join('\0');
}
