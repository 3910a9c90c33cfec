import { defineAgent, type Failure, type Json } from 'muster-bus';
import { type Checked, costOf, type Demand, type Found, type Part, type Trip } from './offers.js';

interface Round {
  goal: Trip;
  results: { key: string; output: unknown; error?: Failure }[];
}

const SEARCHERS: Record<Part, string> = { flight: 'flights', hotel: 'hotels' };
const PARTS = Object.keys(SEARCHERS) as Part[];
/** The policy comes first, since there is no point in pricing what it forbids. */
const CHECKERS = ['policy', 'budget'];

export default defineAgent({
  name: 'trip-planner',
  description: 'Has a flight and a hotel found and checked, until no checker objects.',
  run({ goal: trip, results }: Round, task) {
    if (results.length === 0) return { plan: 'Search, then check.', tasks: tasksFor(trip, PARTS, []) };
    const failure = results.find(({ error }) => error)?.error;
    if (failure) return { impossible: failure.message };

    const outputs = Object.fromEntries(results.map(({ key, output }) => [key, output]));
    const { flight, hotel } = outputs as Record<Part, Found>;
    const overruled = CHECKERS.filter((checker) => isOverruled(checker, task.instructions));
    const objections = CHECKERS.filter((checker) => !overruled.includes(checker))
      .map((checker) => (outputs[checker] as Checked).objections)
      .find((list) => list.length > 0);
    if (!objections) {
      const offers = { flight: flight.offer, hotel: hotel.offer };
      return {
        output: { flight: flight.offer.name, hotel: hotel.offer.name, cost: costOf(offers, trip), overruled },
      };
    }

    const parts = PARTS.filter((part) => objections.some(({ about }) => about === part));
    const demands = [...flight.demands, ...hotel.demands, ...objections];
    return {
      plan: `So far ${flight.offer.name} and ${hotel.offer.name}. Find another ${parts.join(' and ')}, then check again.`,
      conflict: objections.map(({ why }) => why).join(' '),
      tasks: tasksFor(
        trip,
        parts,
        demands.filter(({ by }) => !overruled.includes(by)),
      ),
    };
  },
});

/** The reason that a person gives for letting the cycle go on reaches the planner as an instruction. */
const isOverruled = (checker: string, instructions: readonly Json[]): boolean =>
  instructions.some((said) => typeof said === 'string' && said.toLowerCase().includes(`overrule ${checker}`));

/** The searches run side by side. The checks need both parts, from this round or an earlier one. */
const tasksFor = (trip: Trip, parts: Part[], demands: Demand[]) => [
  ...parts.map((part) => ({
    key: part,
    agent: SEARCHERS[part],
    input: { trip, demands: demands.filter(({ about }) => about === part) },
  })),
  ...CHECKERS.map((agent) => ({ key: agent, agent, input: trip, needs: PARTS })),
];
