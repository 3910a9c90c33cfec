import { Desk } from '../engine.fixture.js';

const EXIT = 'exit: "${{ output.resolved }}"';
function crewed(options: string, members = 'a, b, reviewer') {
  const desk = new Desk('kind: Agent\nname: reviewer\ndescription: Reads drafts.');
  desk.apply(`kind: Workflow\nname: w\nsteps:\n  c: { crew: { members: [${members}], ${options} } }`);
  desk.start('goal');
  return desk;
}
const current = (desk: Desk) => desk.task(desk.openTasks[0]!);
const inControl = (desk: Desk) => desk.events('task-scheduled').at(-1).data.agent;

describe('a crew', () => {
  it('lets members hand off directly, and tells each about the others and what they share', () => {
    const desk = crewed(
      `root: b, ${EXIT}, instructions: Be brief., knowledge: "\${{ input }}", tools: [search]`,
    );
    current(desk).handOff('a', 1);
    current(desk).handOff('reviewer', 2);
    expect(current(desk)).toMatchObject({
      input: 2,
      crew: {
        members: [{ name: 'a' }, { name: 'b' }, { name: 'reviewer', description: 'Reads drafts.' }],
        ...{ root: 'b', goal: 'goal', path: ['b', 'a'], hopsLeft: 14 },
        ...{ instructions: 'Be brief.', knowledge: 'goal', tools: ['search'] },
      },
    });
    current(desk).complete({ resolved: true });
    expect(desk.view.output).toEqual({ c: { resolved: true } });
  });

  it.each([[{ resolved: false }], [{ note: 'no such field' }]])('returns to the root on %j', (output) => {
    const desk = crewed(EXIT);
    current(desk).handOff('b');
    current(desk).complete(output);
    expect([inControl(desk), current(desk).input]).toEqual(['a', output]);
    expect(desk.events('control-returned')[0].data).toMatchObject({ from: 'b', because: 'exit-unmet' });
  });

  it('returns to the root on a declared returnWhen, in place of a handoff or the exit', () => {
    const desk = crewed(
      `${EXIT}, returnWhen: "\${{ output.risky }}"`,
      `a, { agent: b, returnWhen: "\${{ to == 'reviewer' }}" }, reviewer`,
    );
    current(desk).handOff('b', 1);
    current(desk).handOff('reviewer', 2);
    expect(inControl(desk)).toBe('a');
    current(desk).handOff('reviewer', 3);
    current(desk).complete({ resolved: true, risky: true });
    expect([inControl(desk), desk.view.state]).toEqual(['a', 'working']);
  });

  it('refuses an unknown name at once with the nearest, records it, and lets the attempt answer again', () => {
    const desk = crewed('');
    const task = current(desk);
    task.ack();
    expect(task.handOff('reviwer').refusal).toMatchObject({
      code: 'unknown-agent',
      message: expect.stringContaining('"reviewer"?'),
    });
    expect(desk.events('handoff-refused')[0].data.to).toBe('reviwer');
    expect(task.handOff('a').refusal?.code).toBe('not-allowed');
    expect(task.handOff('reviewer', 1).refusal).toBeUndefined();
    expect(task.handOff('reviewer', 1)).toMatchObject({ events: [], refusal: undefined });
    expect(task.handOff('b', 1).refusal?.code).toBe('stale-attempt');
  });

  it('fails a task that is refused again and again, and takes no handoff outside a crew', () => {
    const desk = Desk.running('steps: { s: { agent: a } }');
    const task = desk.task('s');
    for (let count = 0; count < 10; count++) expect(task.handOff('b').refusal?.code).toBe('not-allowed');
    expect(desk.view.error?.code).toBe('not-allowed');
  });

  it.each([
    ['at its hop cap', (hop: number) => hop, 'all its 5 hops: a → b → a → b → a → b → a.'],
    ['when the state repeats', () => 'same', 'in a loop, with the same input: a → b → a → b.'],
  ])('ends ping-pong %s, and shows the loop', (_, inputAt, message) => {
    const desk = crewed('maxHops: 5');
    for (let hop = 0; !desk.run.closed; hop++) current(desk).handOff(hop % 2 ? 'a' : 'b', inputAt(hop));
    expect(desk.view.error).toMatchObject({ code: 'hop-limit', message: expect.stringContaining(message) });
  });

  it('lets the root try another member with the same input', () => {
    const desk = crewed('');
    for (const to of ['b', 'a', 'reviewer']) current(desk).handOff(to, 'same');
    expect(inControl(desk)).toBe('reviewer');
  });

  it.each([
    ['', `a, { agent: b, ${EXIT} }`, 'Exit conditions belong to the crew'],
    ['root: c', 'a, b', '"c" is not one of the members'],
    ['', 'a, b, a', 'a member already'],
  ])('is refused when applied: %s %s', (options, members, message) =>
    expect(() => crewed(options, members)).toThrow(message),
  );
});
