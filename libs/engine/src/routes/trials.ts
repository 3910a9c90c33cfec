import { type FamilyView, formatTime, type Promotion, type RouteView, type TrialView } from '#contracts';
import { type RouteDefinition, type TrialTerms, weightOf } from '#definitions';
import type { Event, FactsOf } from '../machine.js';
import type { Arms } from './arms.js';

export type TrialDesign = TrialTerms & Pick<TrialView, 'route' | 'contract' | 'mode'>;

export interface Trial extends TrialDesign, Omit<TrialView, keyof TrialDesign> {
  /** Only once its sample is full. */
  arms?: Arms;
}

/** A namespace's family of trials. No trial leaves it unless all do, so none is ever judged among fewer than it was. */
export interface Trials {
  /** Oldest first. */
  readonly family: readonly Trial[];
  readonly begun: FamilyView['begun'];
  /** By route: the trial that its definition still names. It outlasts its family, as a promotion must. */
  readonly named: ReadonlyMap<string, Trial>;
  readonly lastNumber: number;
  /** The `seq` of the latest change. */
  readonly version: number;
}

export const NO_TRIALS: Trials = {
  family: [],
  begun: undefined,
  named: new Map(),
  lastNumber: 0,
  version: 0,
};

export type TrialFact = FactsOf<{
  'trial-started': { trial: number; design: TrialDesign };
  'trial-completed': { trial: number; arms: Arms };
  'trial-abandoned': { trial: number };
  /** Its route no longer names it. */
  'trial-retired': { trial: number };
  'trial-promoted': { trial: number } & Pick<Promotion, 'overridden' | 'reason' | 'verdict'>;
  'family-begun': { reason: string };
}>;

export function evolveTrials(trials: Trials, event: Event<TrialFact>): Trials {
  return { ...trials, ...changesBy(trials, event), version: event.seq };
}

function changesBy(
  { family, named }: Trials,
  { type, data, at, actor: by }: Event<TrialFact>,
): Partial<Trials> {
  const now = formatTime(at);
  const changing = (number: number, change: Partial<Trial>): Partial<Trials> => {
    const changed = (one: Trial): Trial => (one.trial === number ? { ...one, ...change } : one);
    return {
      family: family.map(changed),
      named: new Map([...named].map(([route, one]) => [route, changed(one)])),
    };
  };
  switch (type) {
    case 'trial-started': {
      const trial: Trial = { trial: data.trial, ...data.design, state: 'running', startedAt: now };
      return {
        family: [...family, trial],
        named: new Map(named).set(trial.route, trial),
        lastNumber: data.trial,
      };
    }
    case 'trial-completed':
      return changing(data.trial, { state: 'complete', endedAt: now, arms: data.arms });
    case 'trial-abandoned':
      return changing(data.trial, { state: 'abandoned', endedAt: now });
    case 'trial-retired':
      return { named: new Map([...named].filter(([, { trial }]) => trial !== data.trial)) };
    case 'trial-promoted': {
      const { trial, ...promotion } = data;
      return changing(trial, { promotion: { at: now, by, ...promotion } });
    }
    case 'family-begun':
      return { family: [], begun: { at: now, by, reason: data.reason, droppedTrials: family.length } };
  }
}

export type StoredTrials = Omit<Trials, 'named'> & { named: [string, Trial][] };
export const storedTrials = (trials: Trials): StoredTrials => ({ ...trials, named: [...trials.named] });
export const restoredTrials = (stored: StoredTrials): Trials => ({ ...stored, named: new Map(stored.named) });

/** One that is in the family, or that a route names. */
export const trialNumbered = ({ family, named }: Trials, number: number): Trial | undefined =>
  family.findLast(({ trial }) => trial === number) ??
  [...named.values()].find(({ trial }) => trial === number);

export const latestTrialOf = ({ family, named }: Trials, route: string): Trial | undefined =>
  named.get(route) ?? family.findLast((trial) => trial.route === route);

/**
 * A route as it holds now. A promotion gives the candidate the baseline's weight and leaves the definition as it is,
 * so that applying the same file again does not undo it. A shadow that is on trial ends with its trial.
 */
export function routeInForce(route: RouteDefinition, trials: Trials): RouteDefinition {
  const trial = trials.named.get(route.name);
  if (!trial || trial.state === 'running') return route;
  const { baseline, candidate, mode, promotion } = trial;
  const { weights } = route;
  const promoted = { [baseline]: 0, [candidate]: weightOf(weights, baseline) + weightOf(weights, candidate) };
  return {
    ...route,
    weights: promotion ? { ...weights, ...promoted } : weights,
    shadow: mode === 'shadow' ? undefined : route.shadow,
  };
}

export const trialView = ({ arms, ...view }: Trial): TrialView => view;

export function routeView(route: RouteDefinition, trials: Trials): RouteView {
  const { name, contract, weights, shadow } = routeInForce(route, trials);
  const trial = trials.named.get(name);
  return {
    name,
    contract,
    weights,
    shadow: shadow && { agent: shadow.agent, share: shadow.share },
    trial: trial && trialView(trial),
  };
}
