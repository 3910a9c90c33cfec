export const cut = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length - 1)}…` : text;

/** What a log that never closes keeps of its latest entries. */
export interface ShelfLimits {
  count: number;
  bytes: number;
}
