export * from './agent.js';
export * from './decode.js';
export * from './mail-shapes.js';
export * from './requests.js';
export * as rules from './rules.js';
export type { Rule } from './rules.js';
export { mistakeIn, Nested, Opaque, Optional, Required, type Shape } from './shape.js';
export * from './task-requests.js';
export { DeclarationShape, MAX_ERROR_CODE_LENGTH, MAX_USAGE, UsageShape } from './wire-shapes.js';
