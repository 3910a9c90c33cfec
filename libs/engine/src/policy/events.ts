import type { Payload } from '#contracts';
import {
  type Definition,
  type DefinitionKind,
  definitionsOf,
  EMPTY_CATALOG,
  withDefinitions,
} from '#definitions';
import type { Event, FactsOf } from '../machine.js';
import type { Documents } from '../playbooks/playbook.js';
import type { Validation, ValidationFact } from '../playbooks/validations.js';
import { evolveTrials, restoredTrials, type StoredTrials, type TrialFact } from '../routes/trials.js';
import { type Freeze, freezeKey } from './freezes.js';
import type { Escalation, Policy, Trip } from './policy.js';
import { evolveWorlds, restoredWorlds, type StoredWorlds, type WorldFact } from './worlds.js';

export type PolicyFact =
  | WorldFact
  | TrialFact
  | ValidationFact
  | FactsOf<{
      'definitions-applied': { definitions: Payload; documents: Payload };
      'definition-removed': { kind: DefinitionKind; name: string };
      'breaker-opened': { agent: string } & Omit<Trip, 'seq'>;
      'breaker-closed': { agent: string };
      'boundary-escalated': { boundary: string; run: string; tripped: string[] };
      /** With `shedUntilMs`, the person refused or never answered. */
      'boundary-resolved': { boundary: string; shedUntilMs?: number };
      'freeze-imposed': Freeze & { replaces?: number | undefined };
      'freeze-lifted': Pick<Freeze, 'id' | 'scope' | 'target' | 'reason' | 'sinceMs'>;
      'freeze-sealed': Pick<Freeze, 'id'>;
      'policy-restated': {
        freezes: [string, Freeze][];
        unsealed: [string, Freeze][];
        liftedSeq: number;
        worlds: StoredWorlds;
        trials: StoredTrials;
        documents: Payload;
        validations: Validation[];
        definitions: Payload;
        breakers: [string, Trip][];
        windowsFromMs: [string, number][];
        escalations: [string, Escalation][];
      };
    }>;

export const definitionsIn = (payload: Payload): Definition[] => payload.value as unknown as Definition[];

function changed<Value>(
  map: ReadonlyMap<string, Value>,
  key: string,
  value: Value | undefined,
): Map<string, Value> {
  const copy = new Map(map);
  if (value === undefined) copy.delete(key);
  else copy.set(key, value);
  return copy;
}

export function evolvePolicy(policy: Policy, event: Event<PolicyFact>): Policy {
  return { ...policy, ...changesBy(policy, event), seq: event.seq };
}

function changesBy(policy: Policy, event: Event<PolicyFact>): Partial<Policy> {
  const { type, data, seq, at } = event;
  switch (type) {
    case 'definitions-applied':
      return {
        catalog: withDefinitions(policy.catalog, definitionsIn(data.definitions)),
        documents: { ...policy.documents, ...(data.documents.value as Documents) },
      };
    case 'definition-removed': {
      const kept = definitionsOf(policy.catalog).filter(
        ({ kind, name }) => kind !== data.kind || name !== data.name,
      );
      return { catalog: withDefinitions(EMPTY_CATALOG, kept) };
    }
    case 'breaker-opened': {
      const { agent, ...trip } = data;
      return {
        breakers: changed(policy.breakers, agent, { ...trip, seq }),
        windowsFromMs: changed(policy.windowsFromMs, agent, trip.untilMs),
      };
    }
    case 'breaker-closed':
      return {
        breakers: changed(policy.breakers, data.agent, undefined),
        windowsFromMs: changed(policy.windowsFromMs, data.agent, at),
      };
    case 'boundary-escalated':
      return {
        escalations: changed(policy.escalations, data.boundary, { run: data.run, tripped: data.tripped }),
      };
    case 'boundary-resolved': {
      const { boundary, shedUntilMs } = data;
      return {
        escalations: changed(
          policy.escalations,
          boundary,
          shedUntilMs === undefined ? undefined : { shedUntilMs },
        ),
      };
    }
    case 'freeze-imposed':
      return {
        freezes: changed(policy.freezes, freezeKey(data.scope, data.target), data),
        unsealed: changed(policy.unsealed, String(data.id), data),
      };
    case 'freeze-lifted':
      return {
        freezes: changed(policy.freezes, freezeKey(data.scope, data.target), undefined),
        liftedSeq: seq,
      };
    case 'freeze-sealed':
      return { unsealed: changed(policy.unsealed, String(data.id), undefined) };
    case 'trial-started':
    case 'trial-completed':
    case 'trial-abandoned':
    case 'trial-retired':
    case 'trial-promoted':
    case 'family-begun':
      return { trials: evolveTrials(policy.trials, event) };
    case 'workflow-validated':
      return { validations: changed(policy.validations, data.validation.workflow, data.validation) };
    case 'policy-restated':
      return {
        trials: restoredTrials(data.trials),
        documents: data.documents.value as Documents,
        validations: new Map(data.validations.map((one) => [one.workflow, one])),
        freezes: new Map(data.freezes),
        worlds: restoredWorlds(data.worlds),
        unsealed: new Map(data.unsealed),
        liftedSeq: data.liftedSeq,
        catalog: withDefinitions(EMPTY_CATALOG, definitionsIn(data.definitions)),
        breakers: new Map(data.breakers),
        windowsFromMs: new Map(data.windowsFromMs),
        escalations: new Map(data.escalations),
      };
    default:
      return { worlds: evolveWorlds(policy.worlds, event) };
  }
}
