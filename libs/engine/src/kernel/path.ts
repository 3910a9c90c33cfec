/** The path of a run's root node. */
export const ROOT = '';

export const childPath = (parent: string, key: string): string =>
  parent === ROOT ? key : `${parent}/${key}`;
export const parentPath = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf('/')));
export const keyOf = (path: string): string => path.slice(path.lastIndexOf('/') + 1);
export const isWithin = (path: string, outer: string): boolean =>
  outer === ROOT || path === outer || path.startsWith(`${outer}/`);

/** Whether the path is that of an earlier generation of a step, or lies within one. */
export const isSetAside = (path: string): boolean => path.includes('~');
