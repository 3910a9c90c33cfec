import type { Failure } from '#contracts';
import type { GraphMember, GraphStep } from '#definitions';
import { present } from '../kernel/present.js';
import { type Child, type Closed, completed, type Move, type Pattern, type Scope } from './pattern.js';

/** Set once a step has failed, while finished work is being undone. */
type Undoing = Pick<Failure, 'code' | 'message'>;

/** No step can have this name, since it is no identifier. */
const UNDO_KEY = 'undo-all';

/** Opens each step as soon as all that it needs have closed. */
export const graph: Pattern<GraphStep, Undoing> = {
  start(def, scope) {
    if (def.members.length === 0) return finish(def, scope);
    return { open: def.members.filter(({ needs }) => !needs?.length).map((member) => opening(member, true)) };
  },

  childClosed(def, child, scope) {
    if (scope.state) return child.key === UNDO_KEY ? afterUndoing(scope.state, child) : {};
    const { member, dependents } = present(linksOf(def).get(child.key), `step ${child.key}`);
    if (child.outcome.error && !member.mayFail) return fail(def, child.key, child.outcome.error, scope);
    if (scope.node.closed === def.members.length) return finish(def, scope);
    return { open: dependents.flatMap((dependent) => openIfDecided(dependent, scope, child)) };
  },

  reopen: (def, scope) => ({ open: def.members.flatMap((member) => openIfDecided(member, scope)) }),
};

function opening({ step, when }: GraphMember, isWanted: boolean): Child {
  return { key: step.name, step, when, isUnwanted: !isWanted };
}

function openIfDecided(member: GraphMember, scope: Scope<Undoing>, closed?: Closed): Child[] {
  if (scope.child(member.step.name)) return [];
  if (!member.join && closed && closed.outcome.state !== 'completed') return [opening(member, false)];
  const needs = member.needs ?? [];
  // From the end, since steps tend to close in the order of the file.
  if (needs.findLast((need) => !scope.child(need)?.outcome) !== undefined) return [];
  const isCompleted = (need: string): boolean => scope.child(need)?.outcome?.state === 'completed';
  const isWanted =
    member.join === 'settled' || (member.join ? needs.some(isCompleted) : needs.every(isCompleted));
  return [opening(member, isWanted)];
}

function finish(def: GraphStep, scope: Scope<Undoing>): Move {
  if (def.output !== undefined) return completed(scope.evaluate(def.output, 'The output'));
  const outputs = def.members.map(
    ({ step: { name } }) => [name, scope.child(name)?.outcome?.output?.value ?? null] as const,
  );
  return completed(scope.payload(Object.fromEntries(outputs), "The steps' joint output"));
}

function fail(def: GraphStep, key: string, cause: Failure, scope: Scope<Undoing>): Move<Undoing> {
  const error = { code: cause.code, message: `Step ${key}: ${cause.message}` };
  if (!def.compensation || !scope.undoable) return { close: { state: 'failed', error } };
  return { state: error, cancel: `Step ${key} failed.`, open: [{ key: UNDO_KEY, step: def.compensation }] };
}

function afterUndoing({ code, message }: Undoing, { outcome }: Closed): Move {
  return {
    close: { state: 'failed', error: { code, message: [message, outcome.error?.message].join(' ').trim() } },
  };
}

type Links = Map<string, { member: GraphMember; dependents: GraphMember[] }>;
const knownLinks = new WeakMap<GraphStep, Links>();

/** Each step by name, with those that need it. */
export function linksOf(def: GraphStep): Links {
  let links = knownLinks.get(def);
  if (links) return links;
  links = new Map(def.members.map((member) => [member.step.name, { member, dependents: [] }]));
  for (const member of def.members)
    for (const need of member.needs ?? []) links.get(need)?.dependents.push(member);
  knownLinks.set(def, links);
  return links;
}
