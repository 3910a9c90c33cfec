import { didYouMean, isWritten, quoted, Refusal } from '#contracts';
import { type Definition, type RouteDefinition, weightOf } from '#definitions';
import type { Promote, TrialCommand } from './commands.js';
import { type Trial, type TrialDesign, type TrialFact, trialNumbered, type Trials } from './trials.js';

/** Each makes it harder for the others to show anything, long before it makes the policy large. */
const MAX_FAMILY_TRIALS = 1000;

export function noTrial({ family }: Trials, route: string): Refusal {
  const hint = didYouMean(route, new Set(family.map((trial) => trial.route)));
  return new Refusal('not-found', `No route named ${quoted(route)} has had a trial.${hint}`);
}

function designOf({ name: route, contract, shadow, trial }: RouteDefinition): TrialDesign | undefined {
  return (
    trial && { route, contract, mode: trial.candidate === shadow?.agent ? 'shadow' : 'weight', ...trial }
  );
}

const hasDesign = (trial: Trial, design: TrialDesign): boolean =>
  Object.entries(design).every(([key, value]) => trial[key as keyof TrialDesign] === value);

const abandoning = ({ trial, state }: Trial): TrialFact[] =>
  state === 'running' ? [{ type: 'trial-abandoned', data: { trial } }] : [];

const starting = ({ lastNumber }: Trials, designs: TrialDesign[]): TrialFact[] =>
  designs.map((design, at) => ({ type: 'trial-started', data: { trial: lastNumber + at + 1, design } }));

/** For a route that is removed, or names another trial from now on. */
export function retiringTrial({ named }: Trials, route: string): TrialFact[] {
  const trial = named.get(route);
  return trial ? [...abandoning(trial), { type: 'trial-retired', data: { trial: trial.trial } }] : [];
}

/** Weights must not do in silence what a promotion does on the record. `design` is that of a trial about to start. */
function refusalOfWeights(trials: Trials, route: RouteDefinition, design?: TrialDesign): Refusal | undefined {
  const { name, contract, weights } = route;
  const leads = ({ baseline, candidate }: TrialDesign): boolean =>
    weightOf(weights, candidate) > weightOf(weights, baseline);
  const latest = trials.named.get(name) ?? trials.family.findLast((trial) => trial.contract === contract);
  const isHeld =
    latest?.contract === contract && !latest.promotion && weightOf(weights, latest.candidate) > 0;
  const skipped = [isHeld ? latest : undefined, design].find((one) => one && leads(one));
  if (!skipped) return undefined;
  const { route: tried, baseline, candidate } = skipped;
  const remedy =
    skipped === latest ? `Promote it first: muster routes promote ${tried}` : 'Lower its weight.';
  return new Refusal(
    'no-evidence',
    `The route ${name} would give ${candidate} more weight than ${baseline}, against which it is tried. ${remedy}`,
  );
}

/** Any change to a trial's terms begins another, and the earlier one stays in the family. */
export function followRoutes(trials: Trials, changed: Definition[]): TrialFact[] | Refusal {
  const endings: TrialFact[] = [];
  const designs: TrialDesign[] = [];
  for (const route of changed.filter((definition) => definition.kind === 'Route')) {
    const [design, named] = [designOf(route), trials.named.get(route.name)];
    const goesOn = design !== undefined && named !== undefined && hasDesign(named, design);
    const refusal = refusalOfWeights(trials, route, goesOn ? undefined : design);
    if (refusal) return refusal;
    if (goesOn) continue;
    endings.push(...retiringTrial(trials, route.name));
    if (design) designs.push(design);
  }
  if (trials.family.length + designs.length <= MAX_FAMILY_TRIALS)
    return [...endings, ...starting(trials, designs)];
  return new Refusal(
    'limit-exceeded',
    `A family holds at most ${MAX_FAMILY_TRIALS} trials. Begin another with: muster routes begin-family`,
  );
}

export function trialFacts(trials: Trials, command: TrialCommand): TrialFact[] | Refusal {
  switch (command.type) {
    case 'conclude-trial': {
      const { trial, arms } = command;
      return trialNumbered(trials, trial)?.state === 'running'
        ? [{ type: 'trial-completed', data: { trial, arms } }]
        : [];
    }
    case 'promote':
      return promoting(trials, command);
    case 'begin-family':
      return beginningFamily(trials, command.reason);
  }
}

function promoting(
  trials: Trials,
  { trial: number, audit, override, reason }: Promote,
): TrialFact[] | Refusal {
  const trial = trialNumbered(trials, number);
  if (trial?.promotion) return [];
  if (!trial || audit.version !== trials.version)
    return new Refusal('target-changed', 'The family of trials changed while it was audited. Try again.');
  const { promotable, verdict } = audit;
  if (!promotable && !override)
    return new Refusal('no-evidence', `${verdict} To promote it all the same, override with a reason.`);
  if (override && !isWritten(reason)) return new Refusal('reason-required', 'An override needs a reason.');
  return [
    ...abandoning(trial),
    { type: 'trial-promoted', data: { trial: number, overridden: !promotable, reason, verdict } },
  ];
}

/** Running trials begin again from nothing, since what they have seen belongs to the larger family. */
function beginningFamily(trials: Trials, reason: string | undefined): TrialFact[] | Refusal {
  if (!isWritten(reason)) return new Refusal('reason-required', 'A new family needs a reason.');
  const running = trials.family.filter(({ state }) => state === 'running');
  const designs = running.map(({ trial, state, startedAt, ...design }) => design);
  return [
    ...running.flatMap(abandoning),
    { type: 'family-begun', data: { reason } },
    ...starting(trials, designs),
  ];
}
