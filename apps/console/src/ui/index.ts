export * from './badges.js';
export * from './excerpt.js';
export * from './format.js';
export * from './forms.js';
export * from './layout.js';
export * from './states.js';
export * from './table.js';
export * from './values.js';
