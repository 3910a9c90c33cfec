/** What this release writes to Redis and to the blob store. docs/upgrading.md says when and how it changes. */
export const STORED_FORMAT = 1;

/** Why a store that bears this mark must be left alone, if it must. */
export function objectionTo(store: string, mark: string): string | undefined {
  if (mark === String(STORED_FORMAT)) return undefined;
  return /^[1-9]\d{0,8}$/.test(mark)
    ? `${store} holds stored format ${mark}, and this Muster knows format ${STORED_FORMAT}. Run the later release that wrote it.`
    : `${store} has a damaged mark of its stored format. It should be a whole number.`;
}
