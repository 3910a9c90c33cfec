import { defineAgent } from 'muster-bus';
import { choose, type Found, type Offer, readList, type Search } from './offers.js';

export default defineAgent({
  name: 'flights',
  description: 'Finds the shortest flight.',
  async run({ trip: { from, to }, demands }: Search): Promise<Found> {
    const all = await readList<Offer & { from: string; to: string; hours: number }>('flights.json');
    const onRoute = all.filter((flight) => flight.from === from && flight.to === to);
    return choose(
      onRoute.sort((a, b) => a.hours - b.hours),
      demands,
      `flight from ${from} to ${to}`,
    );
  },
});
