import fc from 'fast-check';
import { allows, Denied, formatTime, hasRole, type Identity, reaches, type Rights, ROLES } from '#contracts';
import { hasExpired, rightsFor } from './rights.js';

const NOW = Date.UTC(2030, 0, 1);
const NAMES = ['a', 'b', 'c'];
const maybe = <T>(arbitrary: fc.Arbitrary<T>) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const roles = fc.subarray([...ROLES], { minLength: 1 });
const namespaces = fc.subarray([...NAMES, '*'], { minLength: 1 });
const names = fc.subarray(NAMES);

const creators = fc
  .record({
    roles,
    namespaces,
    starts: maybe(fc.record({ workflows: names, agents: names })),
    grants: maybe(names),
    expiresAt: maybe(fc.constant(formatTime(NOW + 2000))),
  })
  .map(({ starts, ...rest }): Identity => ({ name: 'token:creator', ...starts, ...rest }));

const requests = fc.record({
  name: fc.constant('new'),
  roles,
  namespaces,
  workflows: maybe(names),
  agents: maybe(names),
  grants: maybe(names),
  ttl: maybe(fc.constantFrom('1s', '2s', '3s')),
});

const mint = (creator: Identity, request: any) =>
  rightsFor({ type: 'create-token', id: '', hash: '', creator, request }, NOW);

/** All that these rights let their holder do, a name that no list has included. */
const abilitiesOf = (rights: Rights): string[] => [
  ...ROLES.filter((role) => hasRole(rights, role)),
  ...[...NAMES, 'other', '*'].filter((name) => reaches(rights, name)).map((name) => `namespace ${name}`),
  ...(['workflows', 'agents', 'grants'] as const).flatMap((list) =>
    [...NAMES, 'other'].filter((name) => allows(rights[list], name)).map((name) => `${list} ${name}`),
  ),
  ...[1999, 2000, 1e12].filter((ms) => !hasExpired(rights, NOW + ms)).map((ms) => `after ${ms}`),
];

test('no token can do anything that its creator cannot', () => {
  const outcomes = { minted: 0, denied: 0 };
  const property = fc.property(creators, requests, (creator, request) => {
    const rights = mint(creator, request);
    outcomes[rights instanceof Denied ? 'denied' : 'minted'] += 1;
    if (!(rights instanceof Denied))
      expect(abilitiesOf(creator)).toEqual(expect.arrayContaining(abilitiesOf(rights)));
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
  expect(Math.min(outcomes.minted, outcomes.denied)).toBeGreaterThan(100);
});

test('a creator can always pass on all that it has', () => {
  const property = fc.property(creators, (creator) => {
    const rights = mint(creator, { roles: creator.roles, namespaces: creator.namespaces }) as Rights;
    expect(abilitiesOf(rights)).toEqual(abilitiesOf(creator));
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test('a token that is held to some workflows may start no agent', () => {
  const admin: Identity = { name: 'admin', roles: ['admin'], namespaces: ['*'] };
  expect(mint(admin, { roles: ['submitter'], namespaces: ['a'], workflows: ['w'] })).toMatchObject({
    workflows: ['w'],
    agents: [],
  });
});
