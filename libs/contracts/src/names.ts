import { closest, distance } from 'fastest-levenshtein';

/** Namespaces, agents, workflows and the like. They stand in queue names and Redis keys as they are. */
export const NAME = /^[a-z0-9][a-z0-9-]{0,62}$/;
export const STEP_NAME = /^[A-Za-z_][A-Za-z0-9_]{0,62}$/;
export const SIGNAL_NAME = /^[A-Za-z0-9][\w.-]{0,62}$/;
export const THREAD_NAME = /^[A-Za-z0-9][\w.-]{0,127}$/;
export const RUN_ID = /^[0-9a-f]{24}$/;
export const DEFAULT_NAMESPACE = 'default';

/** A sentence to append to an error, such as ` Did you mean "triage"?`. Empty when nothing is near. */
export function didYouMean(name: string, known: Iterable<string>): string {
  const typed = name.slice(0, 100);
  // The first wins a tie, so "retries" is taken for "retry" and not for "review".
  const beginsAlike = (one: string): number => Number(one.startsWith(typed.slice(0, 3)));
  const candidates = [...known].sort((one, other) => beginsAlike(other) - beginsAlike(one));
  if (candidates.length === 0) return '';
  const nearest = closest(typed, candidates);
  const isNear = distance(typed, nearest) <= Math.max(2, Math.max(typed.length, nearest.length) / 2);
  return isNear ? ` Did you mean "${nearest}"?` : '';
}

/** The control characters that JSON leaves as they are, though a terminal obeys them. */
const UPPER_CONTROLS = /[\x7f-\x9f]/g;

/** Someone's text, quoted and cut short for use in a message. */
export const quoted = (text: string): string =>
  JSON.stringify(text.length > 80 ? `${text.slice(0, 80)}…` : text).replace(
    UPPER_CONTROLS,
    (control) => `\\u00${control.charCodeAt(0).toString(16)}`,
  );

/** False for a text that a reader would see nothing of, such as a zero-width space. */
export const isWritten = (text: string | undefined): text is string => /[^\s\p{Cc}\p{Cf}]/u.test(text ?? '');
