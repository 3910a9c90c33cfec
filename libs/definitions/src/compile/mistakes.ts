import { Refusal, type ErrorCode, type Mistake } from '#contracts';
import { formatMistake } from '../text/source-text.js';

const MAX_MISTAKES = 20;

class Enough extends Error {}

export function refusalOf(code: ErrorCode, errors: Mistake[]): Refusal {
  const lines = errors.slice(0, MAX_MISTAKES).map(formatMistake);
  if (lines.length === MAX_MISTAKES) lines.push('There may be more.');
  return new Refusal(code, lines.join('\n'), { errors });
}

/** Runs `check` until it ends or has reported the most mistakes that a refusal lists. */
export function collectMistakes(check: (report: (mistake: Mistake) => void) => void): Refusal | undefined {
  const mistakes: Mistake[] = [];
  try {
    check((mistake) => {
      if (mistakes.push(mistake) === MAX_MISTAKES) throw new Enough();
    });
  } catch (error) {
    if (!(error instanceof Enough)) throw error;
  }
  if (mistakes.length === 0) return undefined;
  const files = mistakes.map((mistake) => mistake.file);
  mistakes.sort((a, b) => files.indexOf(a.file) - files.indexOf(b.file) || (a.line ?? 0) - (b.line ?? 0));
  return refusalOf('invalid-definition', mistakes);
}
