// A program for release 0.1.0, which is compiled and never run. It holds what the compiler infers. Never edit it.
import { defineAgent, MusterClient, TaskError } from 'muster-bus';
import { Agent, MusterModule } from 'muster-bus/nest';
import { createTestFleet, runAgent } from 'muster-bus/testing';

const plain = defineAgent({
  name: 'plain',
  async run(input: { text: string }, task) {
    const saved: { length: number } = await task.step('count', () => ({ length: input.text.length }));
    const found: string[] = await task.tool('search', input, () => [input.text]);
    const answer = await task.ask<boolean>('sure', found);
    if (!answer.output) throw new TaskError('Not sure.', { code: 'unsure', retryable: false });
    return saved;
  },
});

const contracted = defineAgent({
  name: 'contracted',
  contract: {
    name: 'ticket.triage',
    version: '1.0.0',
    input: {
      type: 'object',
      required: ['text'],
      properties: { text: { type: 'string' }, tags: { type: 'array', items: { type: 'string' } } },
    },
    output: { type: 'object', required: ['priority'], properties: { priority: { enum: ['low', 'high'] } } },
  },
  run: ({ text, tags }) => ({ priority: tags?.includes(text.trim()) ? ('high' as const) : ('low' as const) }),
});

export async function call(client: MusterClient): Promise<[number, 'low' | 'high', Date]> {
  // @ts-expect-error The input is held to the agent's type.
  await client.call(plain, { text: 1 });
  // @ts-expect-error And to its contract.
  await client.call(contracted, { tags: [] });
  const { length } = await client.call(plain, { text: 'a' });
  const { priority } = await client.call(contracted, { text: 'a' });
  return [length, priority, await client.call<Date>({ workflow: 'any' })];
}

export async function test(): Promise<number | undefined> {
  const fleet = await createTestFleet({ agents: [plain, contracted], fakes: { other: () => 'done' } });
  await fleet.run({ agent: 'plain', input: { text: 'a' } });
  return (await runAgent(plain, { text: 'a' })).output?.length;
}

export class Provider {
  @Agent({ name: 'method' })
  run(input: string): string {
    return input;
  }
}

export const module = MusterModule.forRoot({});
