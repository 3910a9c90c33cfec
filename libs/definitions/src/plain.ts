// As #definitions/plain: what reading a setting or a text file needs, without the compiler and its libraries.
export { formatSize, parseSize, SIZE_HINT } from './size.js';
export { decodeText } from './text/decode-text.js';
