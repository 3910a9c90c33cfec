import { agent, Registry, saying, workflow } from './contracts.fixture.js';

const on = (name: string, model?: string) => agent(name, undefined, { model });
const fleet = () =>
  new Registry(
    on('author', 'big'),
    on('one', 'small'),
    on('two', 'small'),
    on('other', 'big'),
    on('lint'),
    on('tests'),
  );
const verifiedBy = (...verifiers: string[]) =>
  workflow({
    draft: { agent: 'author', verify: { objective: 'Be right.', artefact: '${{ output }}', verifiers } },
  });

it('warns of verifiers that share a model', () => {
  expect(fleet().apply(verifiedBy('one', 'other', 'two'))).toEqual(
    saying('The step "draft" of the workflow "flow" has verifiers that share the model small: one, two.'),
  );
});

it('says nothing of different models, or of agents that name none', () => {
  expect(fleet().apply(verifiedBy('one', 'other'))).toEqual([]);
  expect(fleet().apply(verifiedBy('lint', 'tests'))).toEqual([]);
});

it('warns when a verifier moves to the model of another', () => {
  const registry = fleet();
  registry.apply(verifiedBy('one', 'other'));
  expect(registry.apply(on('other', 'small'))).toEqual(saying('share the model small: one, other.'));
});
