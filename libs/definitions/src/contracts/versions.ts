const NAME = String.raw`(?=[^@]{1,63}(?:@|$))[a-z0-9][a-z0-9-]*(?:\.[a-z0-9][a-z0-9-]*)*`;
const NUMBER = String.raw`(?:0|[1-9]\d{0,8})`;

export const CONTRACT_NAME = new RegExp(`^${NAME}$`);
export const VERSION = new RegExp(String.raw`^${NUMBER}(?:\.${NUMBER}){2}$`);
/** A contract's name with a major version, a major and a minor, or all three numbers. */
export const CONTRACT_REFERENCE = new RegExp(String.raw`^${NAME}@${NUMBER}(?:\.${NUMBER}){0,2}$`);

/** `ticket.triage@1`, for `ticket.triage@1.2.0`. The versions of one major stand in for each other. */
export function majorOf(reference: string): string {
  const dot = reference.indexOf('.', reference.indexOf('@'));
  return dot < 0 ? reference : reference.slice(0, dot);
}

const numbersOf = (reference: string): number[] =>
  reference
    .slice(reference.indexOf('@') + 1)
    .split('.')
    .map(Number);

/** Orders two versions or references by their numbers. One that is left out counts as 0. */
export function compareVersions(a: string, b: string): number {
  const [ours, theirs] = [numbersOf(a), numbersOf(b)];
  return [0, 1, 2].reduce((order, at) => order || (ours[at] ?? 0) - (theirs[at] ?? 0), 0);
}
