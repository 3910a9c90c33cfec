import { MAX_DEVIATION_TEXT_LENGTH } from '../deviation.js';
import { isWritten } from '../names.js';
import { KEY, type Rule, text } from './rules.js';
import { Required } from './shape.js';

const SHORT_TEXT = text(MAX_DEVIATION_TEXT_LENGTH);
const WORDS: Rule = {
  expected: `${SHORT_TEXT.expected}, and not blank`,
  accepts: (value) => SHORT_TEXT.accepts(value) && isWritten(value as string),
};

export class ResolutionShape {
  @Required(WORDS) correction!: string;
}

export class AssignmentShape {
  @Required(KEY) owner!: string;
}
