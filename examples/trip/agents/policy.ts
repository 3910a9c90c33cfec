import { defineAgent } from 'muster-bus';
import { type Checked, type Demand, meets, offersFor, readList, type Trip } from './offers.js';

type Rule = Pick<Demand, 'about' | 'field' | 'atMost'> & { rule: string };

export default defineAgent({
  name: 'policy',
  description: 'Checks a flight and a hotel against the travel policy.',
  async run(_trip: Trip, task): Promise<Checked> {
    const offers = offersFor(task);
    const broken = (await readList<Rule>('policy.json')).filter((rule) => !meets(offers[rule.about], rule));
    return {
      objections: broken.map(({ rule, ...limit }) => ({
        by: 'policy',
        ...limit,
        why: `${offers[limit.about].name} is against the policy. ${rule}`,
      })),
    };
  },
});
