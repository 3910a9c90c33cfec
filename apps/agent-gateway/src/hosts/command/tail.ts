import { stripVTControlCharacters } from 'node:util';
import type { Variables } from '../variables.js';

const SHOWN_CHARACTERS = 2000;
/** Much more than is shown, so that a secret which the cut would halve is still whole when it is hidden. */
const KEPT_BYTES = 32 * 1024;

/** The end of what a program prints, fit for a trace. */
export class Tail {
  private kept = Buffer.alloc(0);

  constructor(private readonly variables: Variables) {}

  readonly add = (chunk: Buffer): void => {
    this.kept = Buffer.concat([this.kept, chunk]).subarray(-KEPT_BYTES);
  };

  get text(): string {
    const text = this.variables.hide(stripVTControlCharacters(this.kept.toString())).trim();
    if (text.length <= SHOWN_CHARACTERS) return text;
    return `…${text.slice(-SHOWN_CHARACTERS).replace(/^\p{Surrogate}/u, '')}`;
  }
}
