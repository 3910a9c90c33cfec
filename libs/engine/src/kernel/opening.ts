import { type Json, orRefusal, type Payload, Refusal, rules, sha256 } from '#contracts';
import { doesWork, UNPLANNED } from '#definitions';
import type { Child } from '../patterns/pattern.js';
import { checked, Evaluation } from './evaluation.js';
import type { Opening } from './events.js';
import type { Node } from './node.js';
import { ROOT } from './path.js';
import type { Recorder } from './recorder.js';

type Given = Pick<Opening, 'input' | 'briefing' | 'thread' | 'affinity'>;

/** Records that a step has opened, or is skipped. One whose expressions fail opens too, to fail with this refusal. */
export function recordOpening(
  recorder: Recorder,
  path: string,
  child: Child,
  parent: Node | undefined,
): Refusal | undefined {
  const { run, context } = recorder;
  const { step, within, asking, request, actsFor, grants } = child;
  const evaluation = new Evaluation(run, within ?? path, context.limits);
  const given = child.isUnwanted ? undefined : orRefusal(() => givenTo(recorder, child, parent, evaluation));
  const { reads } = evaluation;
  if (!given) {
    recorder.record('step-skipped', path, {
      step: step.id,
      because: child.isUnwanted ? 'needs' : 'when',
      reads,
    });
    return undefined;
  }
  const { input, briefing, thread, affinity }: Given =
    given instanceof Refusal ? { input: run.terms.input } : given;
  const ttlMs = step.ttlMs ?? (step.kind === 'review' ? context.limits.reviewTtlMs : undefined);
  recorder.record(path === ROOT ? 'run-started' : 'step-opened', path, {
    step: step.id === UNPLANNED ? step : step.id,
    input,
    expiresAtMs: ttlMs === undefined ? undefined : context.now + ttlMs,
    reads,
    within,
    briefing,
    asking,
    request,
    actsFor,
    grants,
    thread,
    affinity,
  });
  if (step.kind === 'script') recordSeams(recorder, path, reads);
  return given instanceof Refusal ? given : undefined;
}

/** Keeps agents' work as a script read it, whether or not the script then succeeds. */
function recordSeams(recorder: Recorder, path: string, reads: string[] = []): void {
  const { nodes } = recorder.run;
  for (const from of reads) {
    const { step, outcome } = nodes.get(from) ?? {};
    if (step && outcome?.output && doesWork(step))
      recorder.record('seam-crossed', path, { from, snapshot: outcome.output });
  }
}

/** Undefined when the step's `when` is false. */
function givenTo(
  recorder: Recorder,
  child: Child,
  parent: Node | undefined,
  evaluation: Evaluation,
): Given | undefined {
  const { step, when } = child;
  const isWanted = when === undefined || evaluation.payload(when, 'when').value;
  if (typeof isWanted !== 'boolean') throw new Refusal('expression-error', 'when must give true or false.');
  if (!isWanted) return undefined;
  const { affinity } = step.kind === 'task' ? step : {};
  return {
    input: inputOf(recorder, child, evaluation),
    briefing: briefingOf(recorder, child, parent),
    thread: threadOf(recorder, child, evaluation),
    affinity: affinity === undefined ? child.affinity : evaluation.text(affinity, 'affinity', rules.KEY),
  };
}

/** Threads are listed by name, so a sensitive one is known by its hash. That has no key, as it must outlast any. */
function threadOf({ run }: Recorder, { step, thread }: Child, evaluation: Evaluation): string | undefined {
  if (step.kind !== 'task' || step.thread === undefined) return thread;
  const name = evaluation.text(step.thread, 'thread', rules.THREAD);
  return run.veil?.hasSensitiveKey(step, 'thread') ? sha256(name).slice(-32) : name;
}

function inputOf(recorder: Recorder, { step, input }: Child, evaluation: Evaluation): Payload {
  if (step.input === undefined) return input ?? recorder.run.terms.input;
  const own = evaluation.payload(step.input, 'input');
  return evaluation.passedOn(own) ? own : recorder.admit(own);
}

function briefingOf(
  recorder: Recorder,
  { briefing, isFresh }: Child,
  parent: Node | undefined,
): Payload | undefined {
  const inherited = isFresh ? undefined : (parent?.opening ?? recorder.run.terms).briefing;
  if (!briefing) return inherited;
  const whole = Object.assign({}, inherited?.value, briefing) as Json;
  return recorder.admit(checked(whole, 'What the task is told besides its input', recorder.context.limits));
}
