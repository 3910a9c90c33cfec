import type { PushTarget } from '#engine';
import { fakeFleet } from '../fleet.fixture.js';

const HOUR = 3_600_000;
const DEFINITIONS = `{ kind: Workflow, name: instant, steps: { only: { script: 1 } } }`;

/** This fleet's allow-list is empty, so each delivery fails before any connection is made. */
async function finishedRun() {
  const fleet = await fakeFleet(DEFINITIONS);
  const id = await fleet.start({ workflow: 'instant' });
  const register = (more: Partial<PushTarget> = {}) => {
    const target = { id: 'one', url: 'http://localhost/', owner: 'admin', ...more };
    return fleet.done(
      fleet.runs.execute(id, { type: 'register-push', target, origin: '' }, 'admin', () => undefined),
    );
  };
  const removals = async () =>
    (await fleet.done(fleet.traces.events(id))).items
      .filter(({ type }) => type === 'push-removed')
      .map(({ data }) => data.code);
  return { fleet, id, register, removals };
}

test('a notification is tried for a day, and then its trace says that it was given up', async () => {
  const { fleet, id, register, removals } = await finishedRun();
  await register();
  const outbox = async () => (await fleet.done(fleet.fleet.status())).outbox;
  await fleet.clock.jump(23 * HOUR);
  await fleet.clock.advance(10_000);
  expect([await outbox(), await removals()]).toEqual([1, []]);
  await fleet.clock.jump(2 * HOUR);
  await fleet.clock.advance(10_000);
  expect([await outbox(), await removals(), fleet.errors]).toEqual([0, ['undeliverable'], []]);
  expect(await fleet.done(fleet.a2a.pushTargets(id, 'admin'))).toEqual([]);
});

test('nothing is sent for a token that is gone', async () => {
  const { fleet, register, removals } = await finishedRun();
  await register({ ownerToken: { id: '0'.repeat(16), expiresAt: undefined } });
  await fleet.clock.advance(1000);
  expect(await removals()).toEqual(['unauthorized']);
});

test('a target is replaced by its id, repeated for nothing, and limited in number', async () => {
  const { fleet, id, register, removals } = await finishedRun();
  for (const token of ['first', 'second', 'second']) await register({ token });
  expect(await removals()).toEqual(['withdrawn']);
  expect(await fleet.done(fleet.a2a.pushTargets(id, 'admin'))).toMatchObject([{ token: 'second' }]);
  for (let more = 1; more < 10; more++) await register({ id: `more-${more}` });
  await expect(register({ id: 'eleventh' })).rejects.toMatchObject({ code: 'limit-exceeded' });
});
