export { textsIn } from './secrets.js';
export { cancelsOfChildren } from './children.js';
export { ERASURE, refusalOfMask } from './commands.js';
export { isFreeText, outlineOf } from './texts.js';
export { ERASED_PAYLOAD, type Lens, UNVEILED, Veil } from './veil.js';
