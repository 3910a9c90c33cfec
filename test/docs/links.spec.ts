import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { allPages, ROOT, withoutSamples } from './samples.fixture.js';

const read = (page: string): string => readFileSync(ROOT + page, 'utf8');

function linksIn(text: string): string[] {
  const prose = withoutSamples(text).replace(/`[^`\n]*`/g, '');
  return [...prose.matchAll(/\]\(([^)\s]+)\)/g)].map(([, to]) => to!).filter((to) => !/^\w+:/.test(to));
}

/** As GitHub makes them, which numbers a heading's repeats. */
function anchorsIn(text: string): string[] {
  const slugs = [...withoutSamples(text).matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
    heading!
      .replace(/\]\(.*?\)/g, '')
      .toLowerCase()
      .replace(/[^\p{L}\d _-]/gu, '')
      .replaceAll(' ', '-'),
  );
  return slugs.map((slug, at) => {
    const earlier = slugs.slice(0, at).filter((other) => other === slug).length;
    return earlier === 0 ? slug : `${slug}-${earlier}`;
  });
}

function brokenLinks(page: string, text = read(page)): string[] {
  return linksIn(text).filter((link) => {
    const [path, anchor] = link.split('#');
    const target = path ? join(dirname(page), path) : page;
    if (!existsSync(ROOT + target)) return true;
    return anchor !== undefined && target.endsWith('.md') && !anchorsIn(read(target)).includes(anchor);
  });
}

test('every link leads to a file, and every anchor to a heading', () => {
  expect(allPages().flatMap((page) => brokenLinks(page).map((link) => `${page}: ${link}`))).toEqual([]);
});

test("the README's index has every page of the manual", () => {
  const listed = linksIn(read('README.md').split('## Documentation')[1]!);
  expect(allPages().filter((page) => page.startsWith('docs/') && !listed.includes(page))).toEqual([]);
});

test('a link that has rotted is found out', () => {
  const text = '[a](hosts.md#kind-grpc) [b](hosts.md#gone) [c](gone.md) [d](#gone) `[e](code.md)`';
  expect(brokenLinks('docs/agents.md', text)).toEqual(['hosts.md#gone', 'gone.md', '#gone']);
});
