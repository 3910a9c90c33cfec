import { Optional, type PageQuery, parseDuration, quoted, type Rule, rules, type Shape } from '#contracts';
import { checked, invalid } from './checks.js';

const MAX_WAIT_MS = 5 * 60_000;

export const CURSOR = rules.label(1024);
export const PAGE_SIZE: Rule = {
  ...rules.integer(1, Number.MAX_SAFE_INTEGER),
  expected: 'a whole number from 1',
};

export class WaitQuery {
  @Optional(rules.DURATION) wait?: string;
}

export class ListQuery implements PageQuery {
  @Optional(CURSOR) after?: string;
  @Optional(PAGE_SIZE) limit?: number;
}

export class StepQuery {
  @Optional(rules.label(4096)) step?: string;
}

export const waitMsOf = ({ wait }: WaitQuery): number => Math.min(parseDuration(wait) ?? 0, MAX_WAIT_MS);

/** With no shape, the route takes no parameters. */
export function checkQuery(shape: Shape<object> | undefined, query: Record<string, unknown>): object {
  const names = Object.keys(query);
  if (!shape) {
    if (names[0] === undefined) return query;
    throw invalid(names[0], `This route takes no query parameters, and was given ${quoted(names[0])}.`);
  }
  const repeated = names.find((name) => Array.isArray(query[name]));
  if (repeated) throw invalid(repeated, `The query parameter ${quoted(repeated)} is given more than once.`);
  const { limit } = query;
  const isCount = typeof limit === 'string' && /^\d+$/.test(limit);
  return checked(shape, isCount ? { ...query, limit: Number(limit) } : query, 'The query');
}
