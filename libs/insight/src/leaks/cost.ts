import type { Baseline, EventView, Leak, Usual } from '#contracts';
import { grouped } from '../grouped.js';
import { percentile } from '../statistics/percentile.js';
import { isItem, isIteration, keyOf, type Ledger, ledgerOf, lineageOf, type Step } from './ledger.js';

/** What one of a workflow's steps cost, with all within it. Each item of a `forEach` has its own. */
export interface Cost {
  node: string;
  /** Its key in a baseline. */
  name: string;
  agent: string | undefined;
  tokens: number;
  costUsd: number;
  /** The events that report it. */
  events: number[];
}

const SAMPLES = { least: 5, most: 1000 };

/** A cost is inflated once it is over both of these multiples, so a step whose cost varies widely is given room. */
const INFLATED = { overMedian: 3, overHigh: 2 };

export const costsOf = (events: readonly EventView[]): Cost[] => costsIn(ledgerOf(events));

/** Lost attempts and steps that were redone are left out: a retry is paid for with good reason. */
export function costsIn({ steps }: Ledger): Cost[] {
  const reports = steps
    .filter((step) => !lineageOf(step).some(({ isSetAside }) => isSetAside))
    .flatMap((step) =>
      step.attempts.flatMap(({ agent, spent, wasLost }) =>
        spent && !wasLost ? { step, agent, ...spent } : [],
      ),
    );
  return Array.from(
    grouped(reports, ({ step }) => unitOf(step)),
    ([unit, spending]) => {
      const [agent, ...others] = new Set(spending.map((one) => one.agent));
      const total = (measure: 'inputTokens' | 'outputTokens' | 'costUsd'): number =>
        spending.reduce((sum, { usage }) => sum + (usage[measure] ?? 0), 0);
      return {
        node: unit.path,
        name: nameOf(unit),
        agent: others.length === 0 ? agent : undefined,
        tokens: total('inputTokens') + total('outputTokens'),
        costUsd: total('costUsd'),
        events: spending.map(({ seq }) => seq),
      };
    },
  );
}

function unitOf(step: Step): Step {
  const lineage = lineageOf(step);
  const top = lineage.at(-2);
  return lineage.find(isItem) ?? (top && !isIteration(top) ? top : (lineage.at(-1) ?? step));
}

const nameOf = (step: Step): string =>
  lineageOf(step)
    .slice(0, -1)
    .reverse()
    .map((one) => (isItem(one) || isIteration(one) ? '*' : keyOf(one)))
    .join('/');

/** The costs come oldest first, and the latest count. */
export function baselineFrom(costs: readonly Cost[]): Baseline {
  const entries = [...grouped(costs, ({ name }) => name)].flatMap(([name, all]) => {
    const latest = all.slice(-SAMPLES.most);
    const usual = (measure: 'tokens' | 'costUsd'): Usual => {
      const sorted = latest.map((cost) => cost[measure]).sort((a, b) => a - b);
      return { median: percentile(sorted, 0.5), high: percentile(sorted, 0.9) };
    };
    if (latest.length < SAMPLES.least) return [];
    return [[name, { samples: latest.length, tokens: usual('tokens'), costUsd: usual('costUsd') }] as const];
  });
  return Object.fromEntries(entries);
}

const MEASURES = [
  ['costUsd', (usd: number) => `$${Number(usd.toPrecision(3))}`],
  ['tokens', (tokens: number) => `${Math.round(tokens)} tokens`],
] as const;

export function inflations(costs: Cost[], baseline: Baseline): Leak[] {
  return costs.flatMap((cost) => {
    const usual = Object.hasOwn(baseline, cost.name) ? baseline[cost.name] : undefined;
    const inflated = usual && MEASURES.find(([measure]) => isInflated(cost[measure], usual[measure]));
    if (!inflated) return [];
    const [measure, format] = inflated;
    const { median } = usual[measure];
    const times = (cost[measure] / median).toFixed(1);
    const message = `It used ${format(cost[measure])}, ${times} times the median of ${format(median)} in ${usual.samples} samples.`;
    return { kind: 'cost-inflation', node: cost.node, agent: cost.agent, message, events: cost.events };
  });
}

const isInflated = (amount: number, { median, high }: Usual): boolean =>
  median > 0 && amount > median * INFLATED.overMedian && amount > high * INFLATED.overHigh;
