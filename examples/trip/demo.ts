import type { Demo } from '../catalogue.js';

export const demo: Demo = async (shell) => {
  shell.say('\nThe best hotel breaks the budget, so the planner plans again.');
  const roomy = await shell.run('trip', 'examples/trip/requests/conference.json');
  await shell.muster('trace', roomy.id, '--brief');
  await shell.conclude(roomy);

  shell.say('\nWith less money, no hotel suits both the policy and the budget. A person must decide.');
  const tight = await shell.run('trip', 'examples/trip/requests/shoestring.json');
  const [review] = (await shell.client.reviews({ run: tight.id })).items;
  if (!review) throw new Error(`Nobody was asked: the run is ${tight.state}.`);
  await shell.muster('reviews', 'show', review.id);
  await shell.muster('reviews', 'approve', review.id, '--reason', 'Overrule policy: the metro is quick.');
  await shell.conclude(tight);
};
