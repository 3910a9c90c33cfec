export * from './agent.js';
export * from './decode.js';
export * from './deviation-shapes.js';
export * from './freeze-shapes.js';
export * from './label-rules.js';
export * from './mail-shapes.js';
export * from './note-shapes.js';
export * from './playbook-shapes.js';
export * from './privacy-shapes.js';
export * from './requests.js';
export * from './rewind-shapes.js';
export * from './route-shapes.js';
export * as rules from './rules.js';
export type { Rule } from './rules.js';
export { mistakeIn, Nested, Opaque, Optional, Required, type Shape } from './shape.js';
export * from './task-requests.js';
export * from './token-shape.js';
export {
  DeclarationShape,
  MAX_ERROR_CODE_LENGTH,
  MAX_USAGE,
  UsageShape,
  WorldModelShape,
} from './wire-shapes.js';
export * from './world-shapes.js';
