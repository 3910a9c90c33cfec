import { execFileSync } from 'node:child_process';
import { defineAgent, isAgent } from './define-agent.js';

const run = (input: { text: string }) => input.text.length;

it('gives an agent with one slot unless told otherwise', () => {
  expect(defineAgent({ name: 'count', run })).toMatchObject({ name: 'count', concurrency: 1, run });
  expect(defineAgent({ name: 'count', concurrency: 8, run }).concurrency).toBe(8);
});

it('tells an agent from its look-alikes', () => {
  const values = [defineAgent({ name: 'count', run }), { name: 'count', concurrency: 1, run }, null, run];
  expect(values.map(isAgent)).toEqual([true, false, false, false]);
});

it.each([
  [{ name: 'Count' }, 'The agent "Count" is invalid: name must be a name of at most 63 lowercase'],
  [{ name: undefined }, 'An agent is invalid: name is missing'],
  [{ concurrency: '8' }, 'concurrency must be a whole number from 1 to 1000000, not "8"'],
  [{ concurency: 8 }, 'Did you mean "concurrency"?'],
  [{ onDisconnect: 'abrot' }, 'Did you mean "abort"?'],
  [{ run: undefined }, 'run is missing: it must be a function'],
])('refuses %j', (options: any, message) => {
  expect(() => defineAgent({ name: 'count', run, ...options })).toThrow(message);
});

it('is imported without the broker client, Redis or Nest', () => {
  // Nest is ESM, and so is not in this cache, but it can't load without rxjs.
  const script = `
    await import('muster-bus');
    const { createRequire } = await import('node:module');
    console.log(Object.keys(createRequire(import.meta.url).cache).join('\\n'));`;
  const loaded = execFileSync(process.execPath, ['--input-type=module', '-e', script], { encoding: 'utf8' });
  expect(loaded).toContain('class-validator');
  expect(loaded).not.toMatch(/amqplib|ioredis|rxjs|libphonenumber/);
});
