import { createCipheriv, createDecipheriv } from 'node:crypto';
import { type Random, randomHex } from '#clock';

export const KEY_BYTES = 32;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

export const randomBytes = (random: Random, count: number): Buffer =>
  Buffer.from(randomHex(random, 2 * count), 'hex');

/** AES-256-GCM under one key. What is sealed for one place opens in no other. */
export class Cipher {
  constructor(
    private readonly key: Buffer,
    private readonly random: Random,
  ) {}

  /** The nonce, the ciphertext and the tag, in base64. */
  seal(plain: string | Buffer, place: string): string {
    const nonce = randomBytes(this.random, NONCE_BYTES);
    const cipher = createCipheriv('aes-256-gcm', this.key, nonce).setAAD(Buffer.from(place));
    return Buffer.concat([nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]).toString(
      'base64url',
    );
  }

  /** Throws if it has been changed or moved. */
  open(sealed: string, place: string): Buffer {
    const bytes = Buffer.from(sealed, 'base64url');
    try {
      const nonce = bytes.subarray(0, NONCE_BYTES);
      const decipher = createDecipheriv('aes-256-gcm', this.key, nonce, { authTagLength: TAG_BYTES });
      decipher.setAAD(Buffer.from(place)).setAuthTag(bytes.subarray(-TAG_BYTES));
      return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
    } catch (cause) {
      throw new Error(`What is sealed at "${place}" does not open with its key.`, { cause });
    }
  }
}
