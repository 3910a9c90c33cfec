import { agent, contract, Registry, saying, workflow } from './contracts.fixture.js';

const STRICT = contract('strict@1.0.0', { declaration: { required: true } });
const sound = (name, rest = {}) => agent(name, ['strict@1'], { identity: true, ...rest });
const fleet = () =>
  new Registry(
    STRICT,
    contract('lax@1.0.0'),
    contract('secret@1.0.0', { sensitive: ['input.name'] }),
    contract('pay@1.0.0', { financial: true }),
    ...['lax', 'secret', 'pay'].map((name) => agent(name, [`${name}@1`])),
    sound('good'),
    agent('bare'),
  );
const one = (name, rest?) => workflow({ a: { agent: name } }, rest);
const namespace = (rest) => ({ kind: 'Namespace', name: 'default', ...rest });

describe('the medium tier', () => {
  it.each([
    ['step a', { agent: 'good', fallback: { agent: 'bare' } }],
    ['step a', { agent: 'good', compensate: { agent: 'bare' } }],
    ['step a', { vote: { agents: ['good', 'bare'] } }],
    ['step a', { crew: { members: ['good', 'bare'] } }],
    ['step a', { cycle: { planner: 'good', roster: ['bare'] } }],
    ['step a', { agent: 'good', verify: { verifiers: ['bare'], objective: 'x', artefact: 'y' } }],
    ['step b', { loop: { steps: { b: { agent: 'bare' } }, until: true, max: 1 } }],
    ['step a of child', { workflow: 'child' }],
    ['on the roster of boss', { agent: 'boss' }],
    ['the advisor of junior', { agent: 'lead' }],
  ])('demands a contract of the task at %s in %j', (via, a) => {
    const registry = fleet();
    registry.apply(one('bare', { name: 'child' }));
    if (via.includes('advisor'))
      registry.apply(sound('lead', { roster: ['junior'] }), sound('junior', { advisor: 'bare' }));
    else registry.apply(sound('boss', { roster: ['bare'] }));
    expect(registry.refuse(workflow({ a }, { tier: 'medium' }))).toEqual(
      saying(`missing for the agent "bare" (${via}).`),
    );
  });

  it('demands a key for sensitive fields, which the low tier only masks', () => {
    const registry = fleet();
    expect(registry.apply(one('secret', { tier: 'medium' }))).toEqual([]);
    registry.circumstances = { hasEncryptionKey: false, wantsAdvice: true };
    expect(registry.refuse(one('secret', { tier: 'medium' }))).toEqual(saying('an encryption key'));
    expect(registry.refuse(one('lax', { tier: 'medium', sensitive: 'all' }))).toEqual(
      saying('an encryption key'),
    );
    expect(registry.apply(one('secret'))).toEqual(saying('sensitive fields (secret@1.0.0)', 'only masked'));
  });
});

describe('the high tier', () => {
  it('lists all that is missing', () => {
    const steps = { a: { agent: 'bare' }, b: { agent: 'lax' }, c: { agent: 'mute' }, d: { agent: 'good' } };
    const documents = [
      namespace({ requireGrpc: true }),
      sound('mute', { handshake: false, transport: 'grpc' }),
    ];
    expect(fleet().refuse(...documents, workflow(steps, { tier: 'high' }))).toEqual(
      saying(
        'a contract for every task. It is missing for the agent "bare" (step a).',
        'in every contract. It is missing for lax@1.0.0.',
        'receipts, from every agent. It is missing for the agent "mute" (step c).',
        '"identity" for every agent. It is missing for the agent "bare" (step a), the agent "lax" (step b).',
        '(step b), the agent "good" (step d).',
      ),
    );
  });

  it.each([
    [sound('good', { identity: false }), '"identity"'],
    [sound('good', { serves: ['lax@1'] }), 'lax@1.0.0'],
    [sound('good', { mayHandOffTo: ['lax'] }), 'handed off to by good'],
    [one('bare', { name: 'child' }), 'step a of child'],
    [namespace({ requireGrpc: true }), 'grpc'],
    [agent('newcomer', ['strict@1']), 'newcomer'],
  ])('is checked again on %j', (change, cause) => {
    const registry = fleet();
    expect(
      registry.apply(
        one('good', { name: 'child' }),
        workflow({ a: { workflow: 'child' }, b: { contract: 'strict@1' } }, { tier: 'high' }),
      ),
    ).toEqual([]);
    expect(registry.refuse(change)).toContainEqual(
      expect.stringMatching(new RegExp(`^The workflow "flow" is at the high tier.*${cause}`)),
    );
  });

  it('is checked again when a new version has sensitive fields', () => {
    const registry = fleet();
    registry.circumstances = { hasEncryptionKey: false };
    registry.apply(one('good', { tier: 'high' }));
    expect(registry.refuse({ ...STRICT, version: '1.1.0', sensitive: ['output.a'] })).toEqual(
      saying('encryption key'),
    );
  });
});

describe('the low tier', () => {
  const chain = (length, step: object = { agent: 'bare' }) =>
    Object.fromEntries(
      Array.from({ length }, (_, at) => [`s${at}`, { ...step, needs: at ? [`s${at - 1}`] : [] }]),
    );

  it('is advised against past three hops, one after another', () => {
    const registry = fleet();
    expect(registry.apply(workflow({ ...chain(3), beside: { agent: 'bare' } }, { name: 'child' }))).toEqual(
      [],
    );
    expect(registry.apply(workflow(chain(4)))).toEqual(saying('4 hops'));
    expect(registry.apply(workflow(chain(2, { workflow: 'child' })))).toEqual(saying('6 hops'));
  });

  it('gets no advice that was not asked for, unless the namespace enforces it', () => {
    const registry = fleet();
    registry.circumstances = {};
    expect(registry.apply(workflow(chain(4)))).toEqual([]);
    expect(registry.refuse(namespace({ enforceTiers: true }))).toEqual(saying('4 hops'));
  });

  it('is refused where the namespace enforces the advice', () => {
    const registry = fleet();
    expect(registry.apply(one('pay'))).toEqual(saying('financial contracts (pay@1.0.0). Consider'));
    expect(registry.apply(agent('pay', ['pay@1'], { ceiling: 1 }))).toEqual([]);
    expect(registry.refuse(namespace({ enforceTiers: true }))).toEqual(saying('This namespace demands'));
    expect(registry.apply(namespace({ enforceTiers: true }), one('pay', { tier: 'medium' }))).toEqual([]);
  });
});
