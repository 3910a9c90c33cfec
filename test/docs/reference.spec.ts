import { commentsIn } from '../../scripts/reference/comments.js';
import { generatePage, PAGES, withTables } from '../../scripts/reference/generate.js';

test.each(PAGES)('the tables of docs/%s.md are those that `npm run generate` writes', async (name) => {
  const { found, wanted } = await generatePage(name);
  expect(found).toBe(wanted);
});

describe('the generator', () => {
  const page = 'Before\n<!-- generated: one -->\n| stale |\n<!-- end -->\nAfter';
  const one = [['Key'], ['a|b\n$&']];

  test('replaces what is between the markers, and keeps a cell in its place', () => {
    expect(withTables(page, { one }, 'page.md')).toBe(
      'Before\n<!-- generated: one -->\n\n| Key |\n| --- |\n| a\\|b $& |\n\n<!-- end -->\nAfter',
    );
  });

  test('refuses a marker with no table, a table with no marker, and a member with no comment', () => {
    expect(() => withTables(page, {}, 'page.md')).toThrow('page.md asks for the table "one"');
    expect(() => withTables(page, { one, two: one }, 'page.md')).toThrow('generated: two');
    expect(() => commentsIn('libs/contracts/src/limits.ts', 'PRIORITY')).toThrow('min in');
  });
});
