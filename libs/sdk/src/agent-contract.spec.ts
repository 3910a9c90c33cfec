import { z } from 'zod';
import { defineAgent } from './define-agent.js';

const withInput = (input) =>
  defineAgent({
    name: 'echo',
    contract: { name: 'echo', version: '1.0.0', input },
    run: (given) => given as any,
  });

it('holds its schemas as JSON Schema, for the value as it travels', () => {
  const output = z.object({ size: z.int().default(1) });
  const input = { type: 'object' };
  const { contract } = defineAgent({
    name: 'a',
    contract: { name: 'a', version: '1.0.0', input, output },
    run: () => ({}),
  });
  expect(contract).toMatchObject({ input, output: { properties: { size: { type: 'integer' } } } });
  expect(contract!.output).not.toHaveProperty('additionalProperties');
  expect(contract!.output).not.toHaveProperty('required');
});

it('gives run the input as its schema parses it, and fails for good where that refuses', async () => {
  const agent = withInput(
    z.object({
      n: z
        .number()
        .refine((n) => n !== 13, 'is unlucky')
        .default(1),
    }),
  );
  expect(await agent.run({}, {} as any)).toEqual({ n: 1 });
  await expect(agent.run({ n: 13 }, {} as any)).rejects.toMatchObject({
    code: 'contract-breach',
    retryable: false,
    message: 'The input does not fit echo@1.0.0: input.n: is unlucky',
  });
});

it('takes any Standard Schema that yields JSON Schema, and what Zod has converted already', () => {
  const callable = Object.assign(() => 0, {
    '~standard': { vendor: 'own', jsonSchema: { input: () => ({ const: 1 }) } },
  });
  expect(withInput(callable).contract!.input).toEqual({ const: 1 });
  expect(withInput(z.toJSONSchema(z.object({}))).contract!.input).toMatchObject({
    additionalProperties: false,
  });
});

it.each([
  [z.date(), /input of the contract "echo" can't be written as JSON Schema: Date/],
  [{ '~standard': { vendor: 'old' } }, /old schema that yields no JSON Schema/],
  [() => true, /is a function/],
])('refuses schema %#', (input, message) => {
  expect(() => withInput(input)).toThrow(message);
});
