import { canonicalJson, isObject, type Json } from '#contracts';
import type { Step, Watch } from '#definitions';
import { webhooksFor } from '../policy/policy.js';
import type { Node } from './node.js';
import { childPath, keyOf } from './path.js';
import type { Recorder } from './recorder.js';
import { parentOf } from './run.js';

/** Enough to keep 0.7 - 0.4 from falling short of 0.3. */
const DIGITS = 12;

/** Records each watch that this step, which has just closed, trips. */
export function checkWatches(recorder: Recorder, node: Node): void {
  const { watches } = recorder.run.plan.workflow(recorder.run.name);
  const parent = watches && node.outcome?.output && parentOf(recorder.run, node);
  if (!parent) return;
  for (const watch of watches) {
    if (watch.step !== (watch.from === undefined ? parent : node).step.id) continue;
    const earlier = watch.from ?? firstRound(parent.step, node);
    if (earlier !== undefined && earlier !== keyOf(node.path))
      compare(recorder, watch, childPath(parent.path, earlier), node);
  }
}

/** The key of the first round, if this child is a round. A cycle's are its planner's answers that have tasks. */
function firstRound({ kind }: Step, { path, outcome }: Node): string | undefined {
  const key = keyOf(path);
  if (kind === 'crew') return key.startsWith('hop-') ? 'hop-0' : undefined;
  if (kind === 'loop') return /^\d+$/.test(key) ? '1' : undefined;
  const isPlan = key.startsWith('plan-') && valueAt(outcome?.output?.value, ['tasks']) !== undefined;
  return isPlan ? 'plan-1' : undefined;
}

function compare(recorder: Recorder, watch: Watch, from: string, { path: to, step }: Node): void {
  const { run, context } = recorder;
  const { name, field = [], atLeast = 0, atMost = Infinity } = watch;
  const [before, after] = [from, to].map((path) =>
    valueAt(run.nodes.get(path)?.outcome?.output?.value, field),
  );
  const moved = before === undefined || after === undefined ? null : distance(before, after);
  if (moved !== null && moved >= atLeast && moved <= atMost) return;
  recorder.record('watch-tripped', to, {
    watch: name,
    agent: agentOf(step),
    from,
    to,
    // A distance can give a value away, and a number in an event is neither masked nor erased.
    moved: run.terms.privacy ? null : moved,
    expected: expectationOf(watch),
    missing: moved === null ? (after === undefined ? to : from) : undefined,
    webhooks: webhooksFor(context.policy, 'watch-tripped', run.terms.workflow),
  });
}

function valueAt(value: Json | undefined, [key, ...rest]: string[]): Json | undefined {
  if (key === undefined) return value;
  if (Array.isArray(value)) return valueAt(value[Number(key)], rest);
  return isObject(value) && Object.hasOwn(value, key) ? valueAt(value[key], rest) : undefined;
}

/** Of numbers, their difference. Of texts, the share of their words that only one has. Else 0 if equal, and 1 if not. */
function distance(one: Json, other: Json): number {
  if (typeof one === 'number' && typeof other === 'number')
    return rounded(Math.min(Math.abs(one - other), Number.MAX_SAFE_INTEGER));
  if (typeof one === 'string' && typeof other === 'string') {
    const [these, those] = [wordsOf(one), wordsOf(other)];
    const all = new Set([...these, ...those]).size;
    if (all > 0) return rounded((2 * all - these.size - those.size) / all);
  }
  return canonicalJson(one) === canonicalJson(other) ? 0 : 1;
}

const rounded = (value: number): number => Number(value.toPrecision(DIGITS));

const wordsOf = (text: string): Set<string> => new Set(text.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu));

function expectationOf({ atLeast, atMost }: Watch): string {
  const bounds = Object.entries({ 'at least': atLeast, 'at most': atMost });
  return bounds.flatMap(([words, bound]) => (bound === undefined ? [] : `${words} ${bound}`)).join(' and ');
}

/** Only where the result can be no other agent's. */
function agentOf(step: Step): string | undefined {
  if (step.kind === 'critical' || step.kind === 'verify' || step.kind === 'forEach')
    return agentOf(step.body);
  return step.kind === 'task' ? step.agent : undefined;
}
