import { createPrivateKey, createPublicKey, type KeyObject, sign, verify } from 'node:crypto';
import { Refusal } from './errors.js';
import { type Evidence, EVIDENCE_FORMAT, type SealedEvidence } from './freeze.js';
import { canonicalJson, isObject, type Json, type JsonObject, parseJson } from './json.js';

/** An Ed25519 key, private or public. */
export const KEY_IN_HEX = /^[\da-f]{64}$/;
const SIGNATURE_IN_HEX = /^[\da-f]{128}$/;
const ALGORITHM = 'Ed25519';

/** What RFC 8410 puts before a bare key. */
const DER_PREFIX = { pkcs8: '302e020100300506032b657004220420', spki: '302a300506032b6570032100' };

const der = <Type extends keyof typeof DER_PREFIX>(type: Type, key: string) =>
  ({ key: Buffer.from(DER_PREFIX[type] + key, 'hex'), format: 'der', type }) as const;

const signerOf = (privateKey: string): KeyObject => createPrivateKey(der('pkcs8', privateKey));

export const publicKeyOf = (privateKey: string): string =>
  createPublicKey(signerOf(privateKey))
    .export({ format: 'der', type: 'spki' })
    .toString('hex')
    .slice(DER_PREFIX.spki.length);

/** The signature covers the whole bundle but for itself. */
const signedBytes = (evidence: object, seal: object): Buffer =>
  Buffer.from(canonicalJson({ ...evidence, seal }));

export function sealEvidence(evidence: Evidence, privateKey: string): SealedEvidence {
  const seal = { algorithm: ALGORITHM, publicKey: publicKeyOf(privateKey) } as const;
  const signature = sign(null, signedBytes(evidence, seal), signerOf(privateKey)).toString('hex');
  return { ...evidence, seal: { ...seal, signature } };
}

/**
 * Checks a bundle's text, and throws a refusal unless it is as it was sealed. White space and the order of keys don't count.
 *
 * @param publicKey The key that must have sealed it. Without one, anybody could have changed it and sealed it anew.
 * @param what Names the bundle at the start of a sentence.
 */
export function verifyEvidence(text: string, publicKey?: string, what = 'The bundle'): SealedEvidence {
  const broken = (why: string): Refusal => new Refusal('seal-broken', `${what} ${why}`);
  const bundle = parseJson(text, what);
  if (!isObject(bundle) || bundle.format !== EVIDENCE_FORMAT)
    throw broken(`is no evidence: its format is not ${EVIDENCE_FORMAT}.`);
  if (!isSigned(bundle)) throw broken('has been changed: its seal does not match its content.');
  if (!isParsedWhole(text, bundle))
    throw broken('has been changed: it has a key twice, or a number that was not sealed.');
  const sealed = bundle as unknown as SealedEvidence;
  if (publicKey !== undefined && sealed.seal.publicKey !== publicKey)
    throw broken(`was sealed by the key ${sealed.seal.publicKey}, and not by ${publicKey}.`);
  return sealed;
}

const isLike = (form: RegExp, value: Json | undefined): value is string =>
  typeof value === 'string' && form.test(value);

function isSigned(bundle: JsonObject): boolean {
  const { signature, ...seal } = isObject(bundle.seal) ? bundle.seal : {};
  const { publicKey } = seal;
  if (!isLike(KEY_IN_HEX, publicKey) || !isLike(SIGNATURE_IN_HEX, signature)) return false;
  try {
    const key = createPublicKey(der('spki', publicKey));
    return verify(null, signedBytes(bundle, seal), key, Buffer.from(signature, 'hex'));
  } catch (error) {
    // Nothing that was sealed is nested deeply enough to overflow the stack.
    if (error instanceof RangeError) return false;
    throw error;
  }
}

/** Parsing drops the first of two equal keys and rounds numbers, so a reader could be shown what no signature covers. */
const isParsedWhole = (text: string, value: Json): boolean =>
  colonsAndNumbersIn(text) === colonsAndNumbersIn(JSON.stringify(value));

const TOKEN = /\\.|[":]|(-?)(\d+)(?:\.(\d+))?(?:[eE]([+-]?\d+))?/g;

/** Sorted, and each number in one spelling. */
function colonsAndNumbersIn(json: string): string {
  const found: string[] = [];
  let isInString = false;
  for (const [token, minus = '', whole, fraction = '', exponent = '0'] of json.matchAll(TOKEN)) {
    if (token === '"') isInString = !isInString;
    else if (isInString) continue;
    else if (whole === undefined) found.push(token);
    else found.push(minus + decimal(whole + fraction, Number(exponent) - fraction.length));
  }
  return found.sort().join();
}

function decimal(digits: string, exponent: number): string {
  let end = digits.length;
  while (digits[end - 1] === '0') end -= 1;
  return end === 0 ? '0' : `${digits.slice(0, end).replace(/^0+/, '')}e${exponent + digits.length - end}`;
}
