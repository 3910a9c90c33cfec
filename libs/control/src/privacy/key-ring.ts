import { createHmac } from 'node:crypto';
import type { Random } from '#clock';
import { Refusal, sha256 } from '#contracts';
import type { DataKey } from '#store';
import { Cipher, KEY_BYTES, randomBytes } from './cipher.js';

/** The indexes of the logs that have a data key. */
export const KEY_INDEX = {
  all: 'keyed',
  wrappedBy: (master: string) => `keyed:by:${master}`,
};

/** What a master key wraps. The subjects go along, so that another master key can index them anew. */
interface Wrapped {
  key: string;
  subjectDigests: string[];
}

const mac = (key: Buffer, text: string): Buffer => createHmac('sha256', key).update(text).digest();

/** Each use of a master key has a key of its own, derived from it. */
class MasterKey {
  /** Follows from the key, so a wrong key is simply another, and is never tried. */
  readonly id: string;
  readonly cipher: Cipher;
  private readonly hashing: Buffer;

  constructor(secret: Buffer, random: Random) {
    this.id = mac(secret, 'id').toString('hex', 0, 6);
    this.cipher = new Cipher(mac(secret, 'wrapping'), random);
    this.hashing = mac(secret, 'hashing');
  }

  pseudonymOf(text: string): string {
    return mac(this.hashing, text).toString('hex', 0, 16);
  }

  indexOf(subjectDigest: string): string {
    return `keyed:about:${this.pseudonymOf(subjectDigest)}`;
  }
}

export const masterOf = (wrapped: string): string => wrapped.slice(0, wrapped.indexOf('.'));

/**
 * The master keys of one coordinator. The first wraps each new data key, and all of them unwrap.
 * A data key is bound to its `owner`: a log, or a parked message.
 */
export class KeyRing {
  private readonly masters: MasterKey[];

  constructor(
    secrets: readonly Buffer[],
    private readonly random: Random,
  ) {
    this.masters = secrets.map((secret) => new MasterKey(secret, random));
  }

  get ids(): string[] {
    return this.masters.map(({ id }) => id);
  }

  get isSet(): boolean {
    return this.masters.length > 0;
  }

  /** With no key it is a plain hash. */
  readonly pseudonymOf = (text: string): string => this.masters[0]?.pseudonymOf(text) ?? sha256(text);

  create(owner: string, subjects: string[] = []): { cipher: Cipher; dataKey: DataKey } {
    const key = randomBytes(this.random, KEY_BYTES);
    const dataKey = this.wrap(
      { key: key.toString('base64url'), subjectDigests: subjects.map((one) => sha256(one)) },
      owner,
    );
    return { cipher: new Cipher(key, this.random), dataKey };
  }

  /** Throws `key-unavailable`. */
  unwrap(wrapped: string, owner: string): Cipher {
    return new Cipher(Buffer.from(this.open(wrapped, owner).key, 'base64url'), this.random);
  }

  rewrap(wrapped: string, owner: string): DataKey {
    return this.wrap(this.open(wrapped, owner), owner);
  }

  /** Where a subject's runs are listed. The first master key's index comes last, as rotation moves runs there. */
  indexesAbout(subject: string): string[] {
    return this.masters.map((master) => master.indexOf(sha256(subject))).reverse();
  }

  private wrap(content: Wrapped, owner: string): DataKey {
    const [master] = this.masters;
    if (!master) throw new Error('There is no master key to wrap with.');
    const subjects = content.subjectDigests.map((digest) => master.indexOf(digest));
    return {
      wrapped: `${master.id}.${master.cipher.seal(JSON.stringify(content), owner)}`,
      indexes: [KEY_INDEX.all, KEY_INDEX.wrappedBy(master.id), ...subjects],
    };
  }

  private open(wrapped: string, owner: string): Wrapped {
    const id = masterOf(wrapped);
    const master = this.masters.find((one) => one.id === id);
    if (master)
      return JSON.parse(master.cipher.open(wrapped.slice(id.length + 1), owner).toString()) as Wrapped;
    throw new Refusal(
      'key-unavailable',
      `${owner} is encrypted under the master key ${id}, which is not in this coordinator's MUSTER_ENCRYPTION_KEYS. Nothing is lost: add that key.`,
    );
  }
}

export const isKeyUnavailable = (error: unknown): error is Refusal =>
  error instanceof Refusal && error.code === 'key-unavailable';
