import { failure, type Json, type JsonObject, type Payload } from '#contracts';
import type { RoundStep } from '#definitions';
import { childPath } from '../kernel/path.js';
import { present } from '../kernel/present.js';
import type { PlannedTask } from './cycle-plan.js';
import { oncePerPayload } from './fingerprint.js';
import { type Child, completed, type Move, type Pattern, type Scope } from './pattern.js';

/** A round's input. `done` has the outputs of earlier rounds that its tasks need. */
export interface Orders {
  tasks: PlannedTask[];
  done: JsonObject;
}

/** One item of a round's output. `task` is the task's path in the run. */
export type Result = { key: string; agent: string; task: string; output: Json } & JsonObject;

const NEED_FAILED = failure('canceled', 'A task that it needs did not complete.');

const linksOf = oncePerPayload((input: Payload, scope: Scope) => {
  const { tasks, done } = input.value as unknown as Orders;
  const dependents = new Map<string, PlannedTask[]>(tasks.map(({ key }) => [scope.segmentFor(key), []]));
  const keys = new Set(tasks.map(({ key }) => key));
  for (const task of tasks) for (const need of task.needs) dependents.get(scope.segmentFor(need))?.push(task);
  return { tasks, done, dependents, keys };
});

/** Runs a plan's tasks side by side, each once those that it needs have closed. A failure is a result like any other. */
export const round: Pattern<RoundStep> = {
  start: (def, scope) => advance(def, linksOf(scope.node.input, scope).tasks, scope),
  childClosed: (def, { key }, scope) =>
    advance(def, linksOf(scope.node.input, scope).dependents.get(key) ?? [], scope),
};

function advance(def: RoundStep, candidates: PlannedTask[], scope: Scope): Move {
  const { tasks } = linksOf(scope.node.input, scope);
  if (scope.node.closed < tasks.length)
    return { open: candidates.flatMap((task) => openIfReady(def, task, scope)) };
  return completed(
    scope.payload(
      tasks.map((task) => resultOf(task, scope)),
      "The round's results",
    ),
  );
}

function openIfReady(def: RoundStep, { key, agent, input, needs }: PlannedTask, scope: Scope): Child[] {
  const { done, keys } = linksOf(scope.node.input, scope);
  const isOfRound = (need: string): boolean => need !== key && keys.has(need);
  const outcomeOf = (need: string) => scope.child(scope.segmentFor(need))?.outcome;
  if (
    scope.child(scope.segmentFor(key)) ||
    needs.findLast((need) => isOfRound(need) && !outcomeOf(need)) !== undefined
  )
    return [];
  const outputs = needs.map(
    (need) => [need, isOfRound(need) ? outcomeOf(need)?.output?.value : done[need]] as const,
  );
  return [
    {
      key: scope.segmentFor(key),
      step: present(
        def.roster.find((step) => step.agent === agent),
        `task for ${agent}`,
      ),
      input: scope.payload(input, "The task's input"),
      isUnwanted: outputs.some(([, output]) => output === undefined),
      briefing: needs.length > 0 ? { needs: Object.fromEntries(outputs) as JsonObject } : undefined,
      isFresh: true,
      actsFor: scope.node.opening.actsFor,
    },
  ];
}

function resultOf({ key, agent }: PlannedTask, scope: Scope): Result {
  const { step, outcome } = scope.child(scope.segmentFor(key)) ?? {};
  const { output, error = NEED_FAILED } = outcome ?? {};
  // A person may have given the task to another agent than the plan's.
  const tags = {
    key,
    agent: step?.kind === 'task' ? step.agent : agent,
    task: childPath(scope.node.path, scope.segmentFor(key)),
  };
  const ending: { output: Json } & JsonObject = output
    ? { output: output.value }
    : { output: null, error: { ...error } };
  return Object.assign(tags, ending);
}
