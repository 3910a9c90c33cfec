import { canonicalJson, type JsonObject } from '#contracts';
import { agentAt, eventsOf, fieldsOf, type NodeOf, type TracedNode } from '../traced-node.js';
import { type Flaw, isCompleted, isSame, type Rules, type Setting } from './rules.js';

type Cycle = NodeOf<'cycle'>;

const stages = (children: TracedNode[], stage: string): TracedNode[] =>
  children.filter(({ key }) => key.startsWith(`${stage}-`));

/** A step that an agent has named has an `@` before its key. */
const plannedAs = (key: string): string => key.slice(1);

const decisionIn = (review: TracedNode) =>
  review.reuse?.decision ?? eventsOf(review, 'review-decided').at(-1)?.data;

const tasksIn = (plan: TracedNode | undefined): JsonObject[] => {
  const { tasks } = fieldsOf(plan?.end?.output);
  return Array.isArray(tasks) ? tasks.map(fieldsOf) : [];
};

/** The least and the most that the definition and the approvals allow: one without a grant renews only what is spent. */
function allowanceOf({ step, children }: Cycle, { trace, limits }: Setting) {
  const first = {
    rounds: step.maxRounds ?? limits.cycleRounds,
    tokens: step.maxTokens ?? limits.cycleTokens,
  };
  const [least, most] = [{ ...first }, { ...first }];
  let spent = 0;
  for (const child of children) {
    spent += trace.spending.tokensWithin(child);
    const { verdict, grant = {} } = decisionIn(child) ?? {};
    if (verdict !== 'approve') continue;
    least.rounds += grant.rounds ?? 0;
    least.tokens += grant.tokens ?? 0;
    most.rounds += grant.rounds ?? first.rounds;
    most.tokens = Math.max(most.tokens, spent) + (grant.tokens ?? first.tokens);
  }
  return { least, most, spent };
}

/** Whether the latest plan or its conflict has come up before, since a person last forgave that. */
function isRepeat({ children }: Cycle): boolean {
  const forgiven = children.findLastIndex(({ opening }) => opening?.asking?.code === 'deadlock');
  const since = children.slice(forgiven + 1);
  const plans = stages(since, 'plan').filter(
    (plan, at, all) =>
      at === all.length - 1 || since.some(({ key }) => key === plan.key.replace('plan', 'round')),
  );
  const marks = plans.map((plan) => {
    const { conflict } = fieldsOf(plan.end?.output);
    const work = tasksIn(plan).map(({ agent = null, input = null }) => canonicalJson([agent, input]));
    return [
      work.sort().join(),
      ...(typeof conflict === 'string' ? [conflict.replace(/\s/g, '').toLowerCase()] : []),
    ];
  });
  const latest = marks.pop() ?? [];
  return marks.flat().some((mark) => latest.includes(mark));
}

/** The planner must hear of the latest result for each key, and whose it is. */
function flawOfResults({ children }: Cycle, given: JsonObject): Flaw {
  const tasks = stages(children, 'round').flatMap((round) => round.children);
  const latest = new Map(
    tasks.map((task) => [
      plannedAs(task.key),
      [plannedAs(task.key), agentAt(task), task.events[0]?.node, task.end?.output ?? null],
    ]),
  );
  const told = Array.isArray(given.results) ? given.results.map(fieldsOf) : [];
  const isTrue =
    told.length === latest.size &&
    told.every(({ key, agent, task, output }) =>
      isSame([key, agent, task, output], latest.get(key as string)),
    );
  return !isTrue && `told its planner ${JSON.stringify(told)}`;
}

export const cycle: Rules<'cycle'> = {
  opens(node, { key, data }, setting) {
    if (node.openChildren > 0) return `opened ${key} beside another stage`;
    const { least, most, spent } = allowanceOf(node, setting);
    const rounds = stages(node.children, 'plan').length;
    if (data.asking) {
      const { code } = data.asking;
      const isDue = {
        'round-limit': rounds >= least.rounds,
        'over-budget': spent >= least.tokens,
        deadlock: rounds > 1,
      }[code];
      return !isDue && `escalated with ${code} after ${rounds} rounds and ${spent} tokens`;
    }
    if (spent >= most.tokens) return `went on with ${spent} of its ${most.tokens} tokens spent`;
    if (key.startsWith('round-'))
      return isRepeat(node) && 'went on, though a plan or a conflict had come up before';
    if (rounds >= most.rounds) return `went past its ${most.rounds} rounds`;
    return flawOfResults(node, fieldsOf(data.input.value));
  },

  closes({ children }, { state, output, error }) {
    const last = children.at(-1);
    if (!last) return undefined;
    const reason = last.opening?.asking?.code;
    if (reason && (last.reuse?.isSupplied ?? decisionIn(last)?.verdict === 'correct'))
      return !isSame(output, last.end?.output) && 'dropped a correction';
    if (reason)
      return (isCompleted(last) || error?.code !== reason) && `closed as it did after asking about ${reason}`;
    if (!isCompleted(last)) return state === 'completed' && `completed, though ${last.key} had not`;
    const answer = fieldsOf(last.end?.output);
    if (answer.impossible) return error?.code !== 'impossible' && 'went by another answer than "impossible"';
    return (
      (answer.output === undefined || !isSame(output, answer.output)) && "ended without its planner's output"
    );
  },
};

export const round: Rules<'round'> = {
  opens({ parent, children }, { key, step, data }) {
    const planned = tasksIn(stages(parent?.children ?? [], 'plan').at(-1)).find(
      (task) => task.key === plannedAs(key),
    );
    if (step.kind !== 'task' || !isSame([step.agent, data.input.value], [planned?.agent, planned?.input]))
      return `opened ${key}, which was not planned so`;
    const needs = (planned?.needs ?? []) as string[];
    // A need that is no other task of this plan is the latest result under its key.
    const ofPlan = tasksIn(stages(parent?.children ?? [], 'plan').at(-1)).map((task) => task.key);
    const earlier = stages(parent?.children ?? [], 'round').flatMap((one) => one.children);
    const met = needs.flatMap((need) => {
      const among = need !== plannedAs(key) && ofPlan.includes(need) ? children : earlier;
      return among.findLast((task) => plannedAs(task.key) === need && isCompleted(task)) ?? [];
    });
    const outputs = Object.fromEntries(met.map((task) => [plannedAs(task.key), task.end?.output]));
    const isReady =
      met.length === needs.length && isSame(fieldsOf(data.briefing?.value).needs ?? {}, outputs);
    return !isReady && `opened ${key} without all that it needs`;
  },

  closes({ parent, children }, { error }) {
    const planned = tasksIn(stages(parent?.children ?? [], 'plan').at(-1));
    if (error) return `failed with ${error.code}, though a task's failure is a result like any other`;
    return children.length !== planned.length && `closed after ${children.length} of ${planned.length} tasks`;
  },
};
