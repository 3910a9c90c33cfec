import { MAX_MESSAGE_LENGTH } from '../limits.js';
import { type EraseRequest, MAX_SUBJECT_LENGTH, type RevealRequest } from '../privacy.js';
import { type Rule, text } from './rules.js';
import { Optional, Required } from './shape.js';

const REASON = text(MAX_MESSAGE_LENGTH);

const SEQ: Rule = {
  expected: "the next of an earlier reveal's events",
  accepts: (value) => typeof value === 'string' && /^\d{1,9}$/.test(value),
};

const SUBJECT: Rule = {
  expected: `text of 1 to ${MAX_SUBJECT_LENGTH} characters`,
  accepts: (value) => typeof value === 'string' && value !== '' && value.length <= MAX_SUBJECT_LENGTH,
};

export class RevealRequestShape implements RevealRequest {
  @Optional(REASON) reason?: string;
  @Optional(SEQ) after?: string;
}

export class EraseRequestShape implements EraseRequest {
  @Required(SUBJECT) subject!: string;
  @Optional(REASON) reason?: string;
}
