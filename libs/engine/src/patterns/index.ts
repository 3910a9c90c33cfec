import type { Json } from '#contracts';
import type { Step } from '#definitions';
import { compensation } from './compensation.js';
import { crew } from './crew.js';
import { critical } from './critical.js';
import { cycle } from './cycle.js';
import { forEach } from './for-each.js';
import { graph } from './graph.js';
import { loop } from './loop.js';
import type { Pattern } from './pattern.js';
import { recover } from './recover.js';
import { round } from './round.js';
import { route } from './route.js';
import { script } from './script.js';
import { verify } from './verify.js';
import { vote } from './vote.js';

const PATTERNS = {
  compensation,
  crew,
  critical,
  cycle,
  forEach,
  graph,
  loop,
  recover,
  round,
  route,
  script,
  verify,
  vote,
};

export type PatternKind = keyof typeof PATTERNS;

/** Undefined for a leaf. */
export const patternOf = (step: Step): Pattern<Step, Json> | undefined =>
  (PATTERNS as Partial<Record<Step['kind'], unknown>>)[step.kind] as Pattern<Step, Json> | undefined;
