import { didYouMean, isObject, type Json, MAX_KEY_LENGTH, quoted } from '#contracts';
import { formatCycle, orderOrCycle } from '#definitions';
import { fingerprint } from './fingerprint.js';

// A type alias, since an interface is no JSON object to the compiler.
export type PlannedTask = { key: string; agent: string; input: Json; needs: string[] };

/** What a planner answered. `print` tells when the same comes up again. */
export type PlannerAnswer =
  | { type: 'output'; output: Json }
  | { type: 'impossible'; why: string }
  | {
      type: 'tasks';
      tasks: PlannedTask[];
      plan: Json;
      conflict: Json;
      print: string;
      conflictPrint: string | undefined;
    }
  | { type: 'flawed'; flaw: string; print: string };

export interface PlanBounds {
  roster: string[];
  /** The keys of earlier rounds' tasks that completed, which a task may need too. */
  done: ReadonlySet<string>;
  maxTasks: number;
}

class Flaw extends Error {}

export function readPlannerAnswer(answer: Json, bounds: PlanBounds): PlannerAnswer {
  try {
    return read(answer, bounds);
  } catch (error) {
    if (error instanceof Flaw) return { type: 'flawed', flaw: error.message, print: fingerprint(answer) };
    throw error;
  }
}

function read(answer: Json, bounds: PlanBounds): PlannerAnswer {
  // Structured output makes a model write null for the members that it doesn't use.
  const {
    output,
    impossible = null,
    tasks = null,
    plan = null,
    conflict = null,
  } = isObject(answer) ? answer : {};
  const hasTasks = Array.isArray(tasks) ? tasks.length > 0 : tasks !== null;
  if ([hasTasks, impossible !== null, (output ?? null) !== null].filter(Boolean).length > 1)
    throw new Flaw('The answer must have only one of tasks, output and impossible.');
  if (impossible !== null)
    return {
      type: 'impossible',
      why: typeof impossible === 'string' ? impossible : JSON.stringify(impossible),
    };
  if (output !== undefined && (output !== null || tasks === null)) return { type: 'output', output };
  if (!Array.isArray(tasks))
    throw new Flaw('The answer must be { tasks: […] }, { output } or { impossible }.');
  const planned = readTasks(tasks, bounds);
  // Keys and order are only labels, which a model changes freely.
  const print = fingerprint(planned.map(({ agent, input }) => fingerprint([agent, input])).sort());
  return { type: 'tasks', tasks: planned, plan, conflict, print, conflictPrint: conflictPrint(conflict) };
}

function conflictPrint(conflict: Json): string | undefined {
  const plain = typeof conflict === 'string' ? conflict.trim().toLowerCase().replace(/\s+/g, ' ') : conflict;
  return plain === null || plain === '' ? undefined : fingerprint(plain);
}

function readTasks(raw: Json[], bounds: PlanBounds): PlannedTask[] {
  if (raw.length > bounds.maxTasks)
    throw new Flaw(`There are ${raw.length} tasks, over the limit of ${bounds.maxTasks}.`);
  const byKey = new Map<string, PlannedTask>();
  for (const [place, item] of raw.entries()) {
    const task = readTask(item, `tasks[${place}]`, bounds);
    if (byKey.has(task.key)) throw new Flaw(`Two tasks have the key ${quoted(task.key)}.`);
    byKey.set(task.key, task);
  }
  for (const { key, needs } of byKey.values()) {
    const unknown = needs.find((need) => !byKey.has(need) && !bounds.done.has(need));
    if (unknown !== undefined)
      throw new Flaw(
        `The task ${quoted(key)} needs ${quoted(unknown)}, which is neither planned nor done.${didYouMean(unknown, byKey.keys())}`,
      );
  }
  // A task that needs its own key builds on its earlier result.
  const { cycle } = orderOrCycle(byKey.keys(), (key) =>
    (byKey.get(key)?.needs ?? []).filter((need) => need !== key || !bounds.done.has(key)),
  );
  if (cycle) throw new Flaw(`These tasks need each other in a cycle: ${formatCycle(cycle)}.`);
  return [...byKey.values()];
}

function readTask(item: Json, place: string, { roster }: PlanBounds): PlannedTask {
  if (!isObject(item)) throw new Flaw(`${place} must be { key, agent, input, needs? }.`);
  const { key, agent, input = null } = item;
  const needs = item.needs ?? [];
  if (typeof key !== 'string' || key === '' || key.length > MAX_KEY_LENGTH)
    throw new Flaw(`${place}.key must be text of 1 to ${MAX_KEY_LENGTH} characters.`);
  if (typeof agent !== 'string' || !roster.includes(agent)) {
    const hint = typeof agent === 'string' ? `, not ${quoted(agent)}.${didYouMean(agent, roster)}` : '.';
    throw new Flaw(`${place}.agent must be one of the roster (${roster.join(', ')})${hint}`);
  }
  if (!Array.isArray(needs) || !needs.every((need) => typeof need === 'string'))
    throw new Flaw(`${place}.needs must be a list of keys.`);
  return { key, agent, input, needs: [...new Set(needs)] };
}
