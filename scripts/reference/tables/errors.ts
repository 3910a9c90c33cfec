import { ERROR_STATUS } from '../../../libs/contracts/src/request-errors.js';
import { commentsIn } from '../comments.js';
import { code, type Tables } from '../table.js';

function codesIn(file: string, constant: string): { name: string; meaning: string; remedy: string }[] {
  return commentsIn(file, constant).map(({ name, text, tags: { remedy } }) => {
    if (!remedy) throw new Error(`${name} in ${file} needs a @remedy, which the manual shows.`);
    return { name, meaning: text, remedy };
  });
}

export const tables: Tables = () => ({
  requests: [
    ['Code', 'Status', 'Meaning', 'What to do'],
    ...codesIn('libs/contracts/src/request-errors.ts', 'ERROR_STATUS').map(({ name, meaning, remedy }) => [
      code(name),
      String(ERROR_STATUS[name as keyof typeof ERROR_STATUS]),
      meaning,
      remedy,
    ]),
  ],
  work: [
    ['Code', 'Meaning', 'What to do'],
    ...codesIn('libs/contracts/src/work-errors.ts', 'WORK_ERRORS').map(({ name, meaning, remedy }) => [
      code(name),
      meaning,
      remedy,
    ]),
  ],
});
