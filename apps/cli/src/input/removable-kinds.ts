import type { RemovableKind } from '#sdk';

/** The definitions that act by their mere presence. */
export const REMOVABLE_KINDS: RemovableKind[] = ['schedule', 'webhook', 'boundary', 'subscription', 'route'];

export const removableKind = (word: string): RemovableKind | undefined =>
  REMOVABLE_KINDS.find((kind) => kind === word.toLowerCase());
