import { defineAgent } from 'muster-bus';
import { choose, type Found, type Offer, readList, type Search } from './offers.js';

export default defineAgent({
  name: 'hotels',
  description: 'Finds the best-rated hotel.',
  async run({ trip: { to }, demands }: Search): Promise<Found> {
    const all = await readList<Offer & { city: string; rating: number }>('hotels.json');
    const inTown = all.filter(({ city }) => city === to);
    return choose(
      inTown.sort((a, b) => b.rating - a.rating),
      demands,
      `hotel in ${to}`,
    );
  },
});
