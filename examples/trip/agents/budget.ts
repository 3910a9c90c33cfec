import { defineAgent } from 'muster-bus';
import { type Checked, costOf, offersFor, type Trip } from './offers.js';

export default defineAgent({
  name: 'budget',
  description: 'Adds up the trip, and says what a night may cost if it is too dear.',
  run(trip: Trip, task): Checked {
    const offers = offersFor(task);
    const cost = costOf(offers, trip);
    if (cost <= trip.budget) return { objections: [] };
    const atMost = Math.floor((trip.budget - offers.flight.price) / trip.nights);
    const why = `With ${offers.hotel.name} the trip costs $${cost}, and the budget is $${trip.budget}.`;
    return { objections: [{ by: 'budget', about: 'hotel', field: 'price', atMost, why }] };
  },
});
