/** One key as a part of a JSON Pointer, with its slash. */
export const pointerPart = (key: string | number): string =>
  `/${String(key).replaceAll('~', '~0').replaceAll('/', '~1')}`;

export const jsonPointer = (keys: readonly (string | number)[]): string => keys.map(pointerPart).join('');

export const keysOfPointer = (pointer: string): string[] =>
  pointer
    .split('/')
    .slice(1)
    .map((part) => part.replaceAll('~1', '/').replaceAll('~0', '~'));
