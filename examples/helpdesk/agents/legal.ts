import { defineAgent } from 'muster-bus';
import { answerOwn, type Case, nearest, passOn, readList } from './casework.js';

export default defineAgent({
  name: 'legal',
  description: 'Cites the clause of the terms that fits a question best.',
  async run(given: Case, task) {
    const terms = await readList<{ clause: string; text: string }>('terms.json');
    const cite = (question: string): string => {
      const term = nearest(question, terms, ({ text }) => text);
      return term ? `Clause ${term.clause}: ${term.text}` : `Our terms don't cover this: ${question}`;
    };
    return passOn(answerOwn(given, 'legal', task, cite), task);
  },
});
