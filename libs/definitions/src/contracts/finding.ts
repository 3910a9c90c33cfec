import { formatPath, type Path } from '../path.js';
import type { Trail } from './usage.js';

/** What a check has to say of one workflow or agent. Its message stands by itself, wherever it is shown. */
export interface Finding {
  /** What is past its `sunset` is a mistake in a new or changed definition, and a warning for the others. */
  weight: 'mistake' | 'warning' | 'sunset';
  message: string;
  /** The place in the definition, and some text that stands at or below it. */
  path: Path;
  text?: string;
}

const MAX_LISTED = 50;

export function listed(items: Iterable<string>, most = MAX_LISTED): string {
  const all = [...new Set(items)];
  const rest = all.length - most;
  return `${all.slice(0, most).join(', ')}${rest > 0 ? ` and ${rest} more` : ''}`;
}

export const pathOfStep = (trail: Trail): Path => trail.flatMap((name) => ['loop', 'steps', name]).slice(1);

/** Such as `The step "triage" of the workflow "support"`. */
export const nameOfStep = (workflow: string, trail: Trail): string =>
  trail.length > 0
    ? `The step "${formatPath(trail)}" of the workflow "${workflow}"`
    : `The workflow "${workflow}"`;
