import { identitiesOf } from './identities.js';

const urlOf = (agent: string, host = 'one') => `amqp://muster.bank.agent.${agent}:secret@${host}/bank`;
const COMMON = 'amqp://host:secret@one/bank';
const split = (names: string[], urls: string[], namespace = 'bank') =>
  identitiesOf(
    names.map((name) => ({ name, concurrency: 1, run: () => null })),
    namespace,
    urls,
  ).map((identity) => [identity.agents.map(({ name }) => name), identity.urls]);

it("gives each agent its own user's URLs, and the rest the others", () => {
  expect(split(['a', 'b', 'c'], [urlOf('b'), COMMON, urlOf('b', 'two'), urlOf('elsewhere')])).toEqual([
    [['b'], [urlOf('b'), urlOf('b', 'two')]],
    [['a', 'c'], [COMMON]],
  ]);
  expect(split(['a'], [COMMON, urlOf('a')])).toEqual([[['a'], [urlOf('a')]]]);
});

it('names the users that it has no URL for', () => {
  expect(() => split(['a', 'b'], [urlOf('a')])).toThrow('no URL for muster.bank.agent.b,');
  expect(() => split(['a'], [urlOf('a')], 'default')).toThrow(
    /no URL for muster.default.agent.a,.*MUSTER_NAMESPACE/,
  );
});
