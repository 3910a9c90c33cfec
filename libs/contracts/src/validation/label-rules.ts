import { isObject } from '../json.js';
import { MAX_LABELS, parseLabels } from '../search.js';
import { KEY, type Rule } from './rules.js';

const LABEL_NAME = /^[a-z0-9][\w.-]{0,62}$/i;
const EACH =
  'whose names are up to 63 letters, digits, dots, hyphens and underscores, and whose values are one line of 1 to 255 characters with no comma';

const isLabel = ([name, value]: [string, unknown]): boolean =>
  LABEL_NAME.test(name) && typeof value === 'string' && KEY.accepts(value) && !value.includes(',');

export const LABELS: Rule = {
  expected: `an object of at most ${MAX_LABELS} labels, ${EACH}`,
  accepts: (value) =>
    isObject(value) && Object.keys(value).length <= MAX_LABELS && Object.entries(value).every(isLabel),
};

export const LABELS_AS_TEXT: Rule = {
  expected: `at most ${MAX_LABELS} labels such as team=billing,tier=gold, each given once, ${EACH}`,
  accepts: (value) => typeof value === 'string' && LABELS.accepts(parseLabels(value)),
};
