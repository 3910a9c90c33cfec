import { EVIDENCE_FORMAT } from './freeze.js';
import { publicKeyOf, sealEvidence, verifyEvidence } from './seal.js';

const [KEY, OTHER] = ['1', '2'].map((digit) => digit.repeat(64)) as [string, string];
const evidence: any = JSON.parse(
  `{"format":"${EVIDENCE_FORMAT}","runs":[{"fee":0.1,"n":0,"tiny":1e-7,"none":null,"__proto__":1,"note":"é: \\"1\\" \\\\"}],"cuts":[]}`,
);
const sealed = sealEvidence(evidence, KEY);
const text = JSON.stringify(sealed);

describe('a seal', () => {
  it.each([
    ['white space', JSON.stringify(sealed, null, '\t').replaceAll('\n', '\r\n')],
    ['order of keys', JSON.stringify({ seal: sealed.seal, ...evidence })],
    ['spelling', text.replace('é', '\\u00e9').replace('1e-7', '1.0E-07').replace('"n":0', '"n":0.0')],
  ])('holds with another %s', (_name, saved) =>
    expect(verifyEvidence(saved, publicKeyOf(KEY))).toEqual(sealed),
  );

  it('breaks when any one character is changed or taken out', () => {
    const passes = (changed: string): boolean => {
      try {
        return Boolean(verifyEvidence(changed));
      } catch (error: any) {
        expect(['seal-broken', 'malformed-json']).toContain(error.code);
        return false;
      }
    };
    const changes = text
      .split('')
      .flatMap((old, at) =>
        ['', old === '3' ? '4' : '3'].map((put) => text.slice(0, at) + put + text.slice(at + 1)),
      );
    expect(changes.filter(passes)).toEqual([]);
  });

  it.each([
    ['a key that comes twice', '"fee":', '"fee":9,"fee":'],
    ['digits that parsing rounds away', '0.1', '0.10000000000000000001'],
    ['a number that parses as no number', 'null', '1e999'],
    ['a negative zero', '"n":0', '"n":-0'],
    ['a field in the seal', '"algorithm"', '"by":"x","algorithm"'],
    ['deep nesting', 'null', '['.repeat(50_000) + ']'.repeat(50_000)],
  ])('breaks with %s', (_name, old, put) =>
    expect(() => verifyEvidence(text.replace(old, put))).toThrow('has been changed'),
  );

  it('shows a forgery only to one who has pinned the key', () => {
    const forged = JSON.stringify(sealEvidence({ ...evidence, runs: [] }, OTHER));
    expect(verifyEvidence(forged).seal.publicKey).toBe(publicKeyOf(OTHER));
    expect(() => verifyEvidence(forged, publicKeyOf(KEY))).toThrow('was sealed by the key');
  });
});
