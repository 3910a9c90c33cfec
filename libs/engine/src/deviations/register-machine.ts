import { type DeviationView, formatTime, Payload, quoted, Refusal } from '#contracts';
import type { Command, CommandOf } from '../commands.js';
import {
  type Context,
  type Event,
  type FactsOf,
  type Machine,
  misdirected,
  refused,
  stamped,
} from '../machine.js';
import { bounded, DEVIATIONS_KEPT, shortened } from './bounds.js';
import type { Correction, Rewound } from './commands.js';
import { FairShelf } from './fair-shelf.js';

/** A deviation can still be in the outbox when its run's rewind arrives. */
const REWINDS_REMEMBERED = 200;

/** The open ones have a shelf of their own, so that no corrected one pushes them out. */
export interface Register {
  seq: number;
  open: FairShelf;
  corrected: FairShelf;
  /** Open ones for which there was no room. */
  dropped: number;
  rewinds: Map<string, Rewound>;
  /** By agent: the latest word on its instances. */
  policySeqs: Map<string, number>;
}

interface Stored extends Pick<Register, 'dropped'> {
  deviations: DeviationView[];
  rewinds: Rewound[];
  policySeqs: [string, number][];
}

export type RegisterFact = FactsOf<{
  'deviation-registered': { deviation: DeviationView };
  'deviation-corrected': Pick<DeviationView, 'id' | 'kind' | 'detectedAt'> & Correction;
  'deviation-assigned': { id: string; owner: string };
  'rewind-noted': Rewound;
  'instances-noted': { agent: string; policySeq: number };
  'register-restated': { register: Payload };
}>;

const empty = (): Register => ({
  seq: 0,
  open: new FairShelf(DEVIATIONS_KEPT),
  corrected: new FairShelf(DEVIATIONS_KEPT),
  dropped: 0,
  rewinds: new Map(),
  policySeqs: new Map(),
});

/** A namespace's deviations, which outlive their runs. */
export const registerMachine: Machine<Register, RegisterFact> = {
  empty,
  decide(register, command, context) {
    const facts = factsFor(register, command, context);
    return facts instanceof Refusal ? refused(facts) : { events: stamped(facts, register.seq, context) };
  },
  evolve,
  effects: () => [],
  render: () => undefined,
  snapshot(register) {
    const { dropped, rewinds, policySeqs } = register;
    const stored: Stored = {
      deviations: deviationsIn(register),
      dropped,
      rewinds: [...rewinds.values()],
      policySeqs: [...policySeqs],
    };
    return { type: 'register-restated', data: { register: Payload.fromText(JSON.stringify(stored)) } };
  },
};

export const deviationsIn = ({ open, corrected }: Register): DeviationView[] => [
  ...open.entries.values(),
  ...corrected.entries.values(),
];

export const deviationIn = ({ open, corrected }: Register, id: string): DeviationView | undefined =>
  open.entries.get(id) ?? corrected.entries.get(id);

export const noSuchDeviation = (id: string): Refusal =>
  new Refusal('not-found', `The register has no deviation ${quoted(id)}.`);

function factsFor(register: Register, command: Command, context: Context): RegisterFact[] | Refusal {
  switch (command.type) {
    case 'note-deviations':
      return [
        ...command.deviations.flatMap((one) => noting(register, one)),
        ...rewinding(register, command.rewound),
      ];
    case 'note-instances':
      return notingInstances(register, command, context);
    case 'resolve-deviation':
      return resolving(register, command, context);
    case 'assign-deviation': {
      const { id, owner } = command;
      const known = deviationIn(register, id);
      if (!known) return noSuchDeviation(id);
      return known.owner === owner ? [] : [{ type: 'deviation-assigned', data: { id, owner } }];
    }
    default:
      return misdirected(command, 'the deviations');
  }
}

const correcting = (
  { id, kind, detectedAt }: DeviationView,
  { correction, correctedAt, owner }: Correction,
): RegisterFact => ({
  type: 'deviation-corrected',
  data: { id, kind, detectedAt, correction: shortened(correction), correctedAt, owner },
});

function noting(register: Register, told: DeviationView): RegisterFact[] {
  const { correction, correctedAt, ...found } = told;
  const known = deviationIn(register, told.id);
  if (known?.state === 'corrected') return [];
  const ending =
    correction !== undefined && correctedAt !== undefined
      ? { correction, correctedAt, owner: told.owner }
      : (register.rewinds.get(told.run ?? '') ?? register.rewinds.get(told.rootRun ?? ''));
  if (known) return ending ? [correcting(known, ending)] : [];
  // One that arrives corrected never stands among the open, where it could push one out.
  const deviation = ending ? asCorrected(found, ending) : found;
  return [{ type: 'deviation-registered', data: { deviation: bounded(deviation) } }];
}

/** One that was assigned keeps its owner. */
const asCorrected = (
  deviation: DeviationView,
  { correction, correctedAt, owner }: Correction,
): DeviationView => ({
  ...deviation,
  state: 'corrected',
  correction,
  correctedAt,
  owner: deviation.owner ?? owner,
});

function rewinding({ open, rewinds }: Register, rewound: Rewound | undefined): RegisterFact[] {
  if (!rewound || rewinds.has(rewound.run)) return [];
  const own = [...open.entries.values()].filter(({ run, rootRun }) => [run, rootRun].includes(rewound.run));
  return [
    { type: 'rewind-noted', data: { ...rewound, correction: shortened(rewound.correction) } },
    ...own.map((deviation) => correcting(deviation, rewound)),
  ];
}

/** A drift that goes on is one deviation, whatever becomes of the agent's others. */
function notingInstances(
  register: Register,
  { agent, policySeq, deviations }: CommandOf<'note-instances'>,
  { now }: Context,
): RegisterFact[] {
  if (policySeq <= (register.policySeqs.get(agent) ?? 0)) return [];
  const standing = [...register.open.entries.values()].filter(
    (one) => one.kind === 'instance-drift' && one.agent === agent,
  );
  const lacking = (others: DeviationView[]) => (one: DeviationView) =>
    !others.some(({ cause }) => shortened(cause) === shortened(one.cause));
  const ending = { correction: 'Its instances no longer differ in this way.', correctedAt: formatTime(now) };
  return [
    { type: 'instances-noted', data: { agent, policySeq } },
    ...standing.filter(lacking(deviations)).map((gone) => correcting(gone, ending)),
    ...deviations.filter(lacking(standing)).flatMap((fresh) => noting(register, fresh)),
  ];
}

function resolving(
  register: Register,
  { id, correction }: CommandOf<'resolve-deviation'>,
  { now, actor }: Context,
): RegisterFact[] | Refusal {
  const known = deviationIn(register, id);
  if (!known) return noSuchDeviation(id);
  if (known.state === 'open')
    return [correcting(known, { correction, correctedAt: formatTime(now), owner: actor })];
  return known.correction === correction
    ? []
    : new Refusal('deviation-closed', `The deviation ${id} has been corrected already.`);
}

function shelve(register: Register, deviation: DeviationView): void {
  if (deviation.state === 'open') register.dropped += register.open.put(deviation);
  else register.corrected.put(deviation);
}

function evolve(register: Register, { type, data, seq }: Event<RegisterFact>): Register {
  register.seq = seq;
  switch (type) {
    case 'deviation-registered':
      shelve(register, data.deviation);
      break;
    case 'deviation-corrected': {
      const known = register.open.entries.get(data.id);
      register.open.remove(data.id);
      if (known) shelve(register, asCorrected(known, data));
      break;
    }
    case 'deviation-assigned': {
      const known = deviationIn(register, data.id);
      if (known) shelve(register, { ...known, owner: data.owner });
      break;
    }
    case 'rewind-noted': {
      const [oldest = ''] = register.rewinds.set(data.run, data).keys();
      if (register.rewinds.size > REWINDS_REMEMBERED) register.rewinds.delete(oldest);
      break;
    }
    case 'instances-noted':
      register.policySeqs.set(data.agent, data.policySeq);
      break;
    case 'register-restated':
      return restored(data.register.value as unknown as Stored, seq);
  }
  return register;
}

function restored({ deviations, dropped, rewinds, policySeqs }: Stored, seq: number): Register {
  const register = { ...empty(), seq, dropped, policySeqs: new Map(policySeqs) };
  for (const deviation of deviations) shelve(register, deviation);
  for (const rewound of rewinds) register.rewinds.set(rewound.run, rewound);
  return register;
}
