/** By nearest rank, so it is one of the values. 0 if there are none. */
export const percentile = (ascending: readonly number[], share: number): number =>
  ascending[Math.ceil(share * ascending.length) - 1] ?? 0;
