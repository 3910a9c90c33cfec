import fc from 'fast-check';
import { didYouMean, NAME, quoted } from './names.js';

const SEEDED = { seed: 1, numRuns: 300 };
const AGENTS = ['intake', 'triage', 'research', 'sentiment', 'resolution', 'reviewer'];

describe('didYouMean', () => {
  it.each([
    ['reviwer', 'reviewer'],
    ['traige', 'triage'],
    ['Triage', 'triage'],
    ['sentiments-v2', 'sentiment'],
  ])('takes %s for %s', (typed, meant) => {
    expect(didYouMean(typed, new Set(AGENTS))).toBe(` Did you mean "${meant}"?`);
  });

  it('prefers, of two that are as near, the one that begins alike', () => {
    expect(didYouMean('retries', ['review', 'retry'])).toBe(' Did you mean "retry"?');
  });

  it('finds the name after any one slip', () => {
    const slip = fc.tuple(fc.nat(5), fc.nat(1), fc.string({ maxLength: 1 }));
    const property = fc.property(fc.constantFrom(...AGENTS), slip, (name, [at, dropped, added]) => {
      const typed = name.slice(0, at) + added + name.slice(at + dropped);
      expect(didYouMean(typed, AGENTS)).toBe(` Did you mean "${name}"?`);
    });
    fc.assert(property, SEEDED);
  });

  it('says nothing when nothing is near', () => {
    expect(didYouMean('mailbox', AGENTS)).toBe('');
    expect(didYouMean('triage', [])).toBe('');
    expect(didYouMean('x'.repeat(1_000_000), AGENTS)).toBe('');
  });
});

describe('quoted', () => {
  it('keeps any text short, on one line and free of control characters', () => {
    const unit = fc.oneof(
      fc.string({ unit: 'binary', maxLength: 1 }),
      fc.nat(0x9f).map((code) => String.fromCharCode(code)),
    );
    const property = fc.property(fc.string({ unit, maxLength: 200, size: 'max' }), (text) => {
      expect(quoted(text)).not.toMatch(/\p{Cc}/u);
      expect(JSON.parse(quoted(text))).toBe(text.length > 80 ? `${text.slice(0, 80)}…` : text);
    });
    fc.assert(property, SEEDED);
  });
});

describe('NAME', () => {
  it('takes lowercase letters, digits and hyphens', () => {
    expect(['a', '2nd-line', 'a'.repeat(63)].filter((name) => !NAME.test(name))).toEqual([]);
  });

  it.each(['', '-a', 'A', 'a.b', 'a#', 'a*', 'a:b', '{a}', 'a b', 'a\n', 'é', 'a'.repeat(64)])(
    'refuses %j, which has no place in a queue name or a key',
    (name) => {
      expect(NAME.test(name)).toBe(false);
    },
  );
});
