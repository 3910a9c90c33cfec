import { defineAgent } from 'muster-bus';
import { type Case, crewOf, nextDesk, passOn } from './casework.js';

const questionsIn = (text: string): string[] =>
  text.split(/(?<=[.!?])\s+/).filter((sentence) => sentence.trimEnd().endsWith('?'));

export default defineAgent({
  name: 'general',
  description: 'Splits a ticket into questions, and writes the reply once the desks have answered.',
  async run(input: Case | { text: string }, task) {
    const given = 'text' in input ? { open: questionsIn(input.text), answered: [] } : input;
    if (nextDesk(given, task)) return await passOn(given, task);
    return {
      reply: [
        'Thank you for writing.',
        ...given.answered.map(({ answer }) => answer),
        ...given.open.map((question) => `A person will get back to you on this: ${question}`),
      ],
      path: [...crewOf(task).path, 'general'],
    };
  },
});
