import type { ReviewStep } from '../step.js';
import { callers } from './authority.js';
import type { Keys } from './field.js';
import { atMost, duration, whole } from './readers.js';
import { type Scope, template } from './scope.js';

const MAX_ASSIGNEES = 100;
const MAX_QUORUM = 10;

export type ReviewTerms = Pick<ReviewStep, 'expected' | 'assignees' | 'quorum' | 'ttlMs' | 'remindMs'>;

/** The keys that `review` and `critical` share. */
export function reviewTerms(keys: Keys, scope: Scope): ReviewTerms {
  const assignees = keys.optional('assignees', atMost(MAX_ASSIGNEES, callers));
  const quorum = keys.optional('quorum', whole(1, MAX_QUORUM)) ?? 1;
  const people = assignees?.some((one) => one.startsWith('role:')) ? undefined : assignees?.length;
  if (people && quorum > people)
    keys.field.at('quorum').report(`It needs ${quorum} different people, and assignees names ${people}.`);
  return {
    expected: keys.optional('expected', template(scope)),
    assignees,
    quorum: quorum > 1 ? quorum : undefined,
    ttlMs: keys.optional('ttl', duration),
    remindMs: keys.optional('remind', duration),
  };
}
