import { readFile } from 'node:fs/promises';
import { type CrewBriefing, type Task, TaskError } from 'muster-bus';

export interface Answered {
  question: string;
  by: string;
  answer: string;
}

/** What members hand to each other. */
export interface Case {
  open: string[];
  answered: Answered[];
}

export const readList = async <Item>(file: string): Promise<Item[]> =>
  JSON.parse(await readFile(new URL(file, import.meta.url), 'utf8')) as Item[];

export function crewOf({ crew }: Task): CrewBriefing {
  if (crew) return crew;
  throw new TaskError('This agent works only in the helpdesk crew.', { retryable: false });
}

/** Short words carry little meaning, and a final s none. */
const wordsOf = (text: string): string[] =>
  (text.toLowerCase().match(/\p{L}{4,}/gu) ?? []).map((word) => word.replace(/s$/, ''));

/** The item whose text shares most words with the question, if any shares one. */
export function nearest<Item>(
  question: string,
  items: Item[],
  textOf: (item: Item) => string,
): Item | undefined {
  const asked = new Set(wordsOf(question));
  const scored = items.map((item) => ({
    item,
    shared: wordsOf(textOf(item)).filter((word) => asked.has(word)).length,
  }));
  return scored.filter(({ shared }) => shared > 0).sort((a, b) => b.shared - a.shared)[0]?.item;
}

function deskFor(question: string, task: Task): string | undefined {
  const { members, root } = crewOf(task);
  const desks = members.filter(({ name }) => name !== root);
  return nearest(question, desks, ({ description = '' }) => description)?.name;
}

/** The desk for the first open question that has one. */
export const nextDesk = ({ open }: Case, task: Task): string | undefined =>
  open.map((question) => deskFor(question, task)).find(Boolean);

/** The case, with those of its questions answered that are this desk's. */
export function answerOwn(given: Case, by: string, task: Task, answer: (question: string) => string): Case {
  const own = given.open.filter((question) => deskFor(question, task) === by);
  return {
    open: given.open.filter((question) => !own.includes(question)),
    answered: [...given.answered, ...own.map((question) => ({ question, by, answer: answer(question) }))],
  };
}

/** Hands the case straight to the next desk. With none, the member finishes, and the crew returns it to the root. */
export async function passOn(given: Case, task: Task, to = nextDesk(given, task)): Promise<Case> {
  if (to === undefined) return given;
  try {
    await task.handoff(to, given);
  } catch (error) {
    // A refusal leaves the attempt running, and names the nearest member. A model would read it too.
    const meant = error instanceof TaskError && /Did you mean "(.+)"\?/.exec(error.message)?.[1];
    if (!meant) throw error;
    await task.handoff(meant, given);
  }
  return given;
}
