import {
  type Action,
  type ActionDetails,
  type ActionView,
  formatTime,
  MAX_RECORDED_REASON_LENGTH,
  Payload,
} from '#contracts';
import type { Command } from '../commands.js';
import { type Event, type FactsOf, type Machine, misdirected, stamped } from '../machine.js';
import { cut, type ShelfLimits } from '../shelves.js';
import type { Denials, EndAction } from './commands.js';
import { Shelf } from './shelf.js';

const MIB = 1024 * 1024;
export const ACTIONS_KEPT: ShelfLimits = { count: 10_000, bytes: 4 * MIB };
export const REFUSALS_KEPT: ShelfLimits = { count: 1000, bytes: MIB };
const MAX_DETAILS = 16;
const MAX_DETAIL_LENGTH = 500;

/** What was refused or denied has a shelf of its own, so that no flood of it pushes out what was done. */
export interface Actions {
  seq: number;
  actions: Shelf;
  refusals: Shelf;
}

export type ActionFact = FactsOf<{
  'action-begun': { id: string } & Action;
  'action-ended': Omit<EndAction, 'type'>;
  'access-refused': { id: string } & Denials;
  'actions-restated': { actions: Payload; refusals: Payload };
}>;

/** What people did through the API, and what they were denied. */
export const actionMachine: Machine<Actions, ActionFact> = {
  empty: () => ({ seq: 0, actions: new Shelf(ACTIONS_KEPT), refusals: new Shelf(REFUSALS_KEPT) }),
  decide: (state, command, context) => ({ events: stamped(factsFor(state, command), state.seq, context) }),
  evolve,
  effects: () => [],
  render: () => undefined,
  snapshot: ({ actions, refusals }) => ({
    type: 'actions-restated',
    data: { actions: packed(actions), refusals: packed(refusals) },
  }),
};

/** Newest first. */
export const actionViews = ({ actions, refusals }: Actions): ActionView[] =>
  [...actions.entries.values(), ...refusals.entries.values()].sort((a, b) => b.seq - a.seq);

const packed = ({ entries }: Shelf): Payload => Payload.fromText(JSON.stringify([...entries]));
const unpacked = ({ value }: Payload): [string, ActionView][] => value as unknown as [string, ActionView][];

function factsFor({ actions, refusals }: Actions, command: Command): ActionFact[] {
  const isNew = (id: string): boolean => !actions.entries.has(id) && !refusals.entries.has(id);
  switch (command.type) {
    case 'begin-action':
      return isNew(command.id)
        ? [{ type: 'action-begun', data: { id: command.id, ...boundedAction(command.action) } }]
        : [];
    case 'end-action': {
      const { id, code, details } = command;
      const isOpen = actions.entries.get(id)?.outcome === 'unknown';
      return isOpen ? [{ type: 'action-ended', data: { id, code, details: boundedDetails(details) } }] : [];
    }
    case 'note-denials':
      return isNew(command.id)
        ? [{ type: 'access-refused', data: { id: command.id, ...boundedAction(command.denials) } }]
        : [];
    default:
      return misdirected(command, 'the actions');
  }
}

function evolve(state: Actions, { type, data, seq, at }: Event<ActionFact>): Actions {
  const { actions, refusals } = state;
  switch (type) {
    case 'action-begun': {
      const { id, ...action } = data;
      actions.put(id, { seq, at: formatTime(at), ...action, outcome: 'unknown' });
      break;
    }
    case 'action-ended':
      end(state, data);
      break;
    case 'access-refused': {
      const { id, cause, ...denials } = data;
      refusals.put(id, { seq, at: formatTime(at), ...denials, outcome: 'denied', code: cause });
      break;
    }
    case 'actions-restated':
      return {
        seq,
        actions: new Shelf(ACTIONS_KEPT, unpacked(data.actions)),
        refusals: new Shelf(REFUSALS_KEPT, unpacked(data.refusals)),
      };
  }
  return { seq, actions, refusals };
}

function end({ actions, refusals }: Actions, { id, code, details }: Omit<EndAction, 'type'>): void {
  const begun = actions.entries.get(id);
  if (!begun) return;
  const ended = details ? { ...begun, details: { ...begun.details, ...details } } : begun;
  actions.remove(id);
  if (code === undefined) actions.put(id, { ...ended, outcome: 'done' });
  else refusals.put(id, { ...ended, outcome: 'refused', code });
}

export const boundedAction = <Entry extends Action>(entry: Entry): Entry => ({
  ...entry,
  target: entry.target && cut(entry.target, MAX_DETAIL_LENGTH),
  reason: entry.reason && cut(entry.reason, MAX_RECORDED_REASON_LENGTH),
  details: boundedDetails(entry.details),
});

function boundedDetails(details: ActionDetails = {}): ActionDetails | undefined {
  const given = Object.entries(details)
    .filter(([, value]) => value !== undefined)
    .slice(0, MAX_DETAILS)
    .map(
      ([name, value]) => [name, typeof value === 'string' ? cut(value, MAX_DETAIL_LENGTH) : value] as const,
    );
  return given.length > 0 ? Object.fromEntries(given) : undefined;
}
