import { type EraseRequest, MAX_SUBJECT_LENGTH, type RevealRequest } from '../privacy.js';
import { MESSAGE, type Rule } from './rules.js';
import { Optional, Required } from './shape.js';

const SEQ: Rule = {
  expected: "the next of an earlier reveal's events",
  accepts: (value) => typeof value === 'string' && /^\d{1,9}$/.test(value),
};

const SUBJECT: Rule = {
  expected: `text of 1 to ${MAX_SUBJECT_LENGTH} characters`,
  accepts: (value) => typeof value === 'string' && value !== '' && value.length <= MAX_SUBJECT_LENGTH,
};

export class RevealRequestShape implements RevealRequest {
  @Optional(MESSAGE) reason?: string;
  @Optional(SEQ) after?: string;
}

export class EraseRequestShape implements EraseRequest {
  @Required(SUBJECT) subject!: string;
  @Optional(MESSAGE) reason?: string;
}
