import { readFileSync } from 'node:fs';
import { EMPTY_CATALOG, withDefinitions } from './catalog.js';
import { checkDefinitions } from './check-definitions.js';
import { accepted, definitionsIn, parse, refused } from './definitions.fixture.js';

const listOf = (documents) => documents.map((keys) => `- { ${keys} }\n`).join('');
const agent = (name) => `kind: Agent, name: ${name}`;
const workflow = (name, step) => `kind: Workflow, name: ${name}, steps: { s: { ${step} } }`;
const boundary = (name, agents) => `kind: Boundary, name: ${name}, agents: [${agents}]`;

const CATALOG = withDefinitions(
  EMPTY_CATALOG,
  definitionsIn(
    listOf([
      agent('triage'),
      agent('mailer'),
      boundary('front', 'triage'),
      workflow('inner', 'agent: triage'),
      `${workflow('outer', 'workflow: inner')}, input: { type: object }`,
      'kind: RateLimit, name: provider, tasksPerMinute: 1',
    ]),
  ),
);

const check = (documents, limits = {}) =>
  checkDefinitions(accepted(parse(listOf(documents), limits)), CATALOG, 'acme');

describe('checkDefinitions', () => {
  it.each([
    [
      'names in the catalog and in later documents',
      [workflow('w', 'agent: triage, fallback: { agent: new }'), agent('new')],
    ],
    ['an agent and a workflow of one name', [workflow('triage', 'agent: triage')]],
    ['a call that is reversed', [workflow('inner', 'workflow: outer'), workflow('outer', 'script: 1')]],
    ['an agent that moves to another boundary', [boundary('back', 'triage'), boundary('front', 'mailer')]],
    ['a boundary applied again', [boundary('front', 'triage, triage')]],
    ['its own namespace', ['kind: Namespace, name: acme']],
  ])('accepts %s', (_what, documents) => {
    expect(accepted(check(documents))).toEqual(definitionsIn(listOf(documents)));
  });

  it.each([
    [workflow('w', 'agent: traige'), 'steps.s.agent', 'Unknown agent "traige". Did you mean "triage"?'],
    [workflow('w', 'agent: triage, compensate: { agent: zzz }'), 'steps.s.compensate.agent', 'kind Agent'],
    [workflow('w', 'workflow: triage'), 'steps.s.workflow', 'Unknown workflow'],
    [`${agent('a')}, rate: provder`, 'rate', 'Unknown rate limit "provder". Did you mean "provider"?'],
    ['kind: Schedule, name: s, cron: "@daily", workflow: outr', 'workflow', 'Did you mean "outer"?'],
    ['kind: Schedule, name: s, cron: "@daily", workflow: outer, input: 1', 'input', 'must be object'],
    [
      'kind: Webhook, name: h, url: "http://example.com", workflows: [inner, x]',
      'workflows[1]',
      'Unknown workflow',
    ],
    [workflow('w', 'workflow: w'), 'steps.s.workflow', 'w → w'],
    [workflow('inner', 'workflow: outer'), 'steps.s.workflow', 'inner → outer → inner'],
    [boundary('back', 'mailer, triage'), 'agents[1]', 'in the boundary "front" already'],
    ['kind: Namespace, name: other', 'name', '"acme"'],
  ])('refuses %s', (document, path, cause) => {
    expect(refused(check([agent('first'), document]))).toMatchObject({
      code: 'invalid-definition',
      details: { errors: [{ line: 2, path, message: expect.stringContaining(cause) }] },
    });
  });

  it("accepts the manual's example", () => {
    const [, example] = /```yaml\n([^]*?)```/.exec(readFileSync('docs/definitions.md', 'utf8'))!;
    expect(accepted(checkDefinitions(accepted(parse(example)), EMPTY_CATALOG, 'acme'))).toHaveLength(3);
  });

  it('refuses an agent in two new boundaries', () => {
    expect(refused(check([boundary('a', 'mailer'), boundary('b', 'mailer')])).message).toContain(
      '"a" already',
    );
  });

  it('bounds the namespace, but always lets a definition be replaced', () => {
    expect(refused(check([agent('new')], { maxDefinitions: 6 })).code).toBe('limit-exceeded');
    expect(accepted(check([agent('triage')], { maxDefinitions: 5 }))).toHaveLength(1);
  });
});
