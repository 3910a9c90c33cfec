const UNIT_BYTES: Record<string, number> = { GiB: 2 ** 30, MiB: 2 ** 20, KiB: 2 ** 10, B: 1 };
const SIZE = /^(\d{1,16}(?:\.\d{1,6})?) ?(GiB|MiB|KiB|B)?$/;

export const SIZE_HINT = 'a size above 0, such as 65536, 512KiB, 4MiB or 1.5GiB';

/** In bytes. Undefined for anything but a size above 0. */
export function parseSize(text: string): number | undefined {
  const [, amount, unit = 'B'] = SIZE.exec(text) ?? [];
  const bytes = Math.floor(Number(amount) * (UNIT_BYTES[unit] ?? 1));
  return Number.isSafeInteger(bytes) && bytes > 0 ? bytes : undefined;
}

export function formatSize(bytes: number): string {
  const [unit, factor] = Object.entries(UNIT_BYTES).find(([, each]) => bytes % each === 0) ?? ['B', 1];
  return `${bytes / factor}${unit}`;
}
