import { readFileSync } from 'node:fs';
import { ALL_SETTINGS, type Setting } from './table.js';

function defaultOf({ default: value, requiredBy }: Setting): string {
  if (requiredBy) return `required by: ${requiredBy.join(', ')}`;
  if (typeof value === 'object') return [value.coordinator, value.gateway, value.watchdog].join(', ');
  return value ?? '';
}

test('docs/settings.md has every setting, with its default and a meaning, and no other', () => {
  const rows = readFileSync('docs/settings.md', 'utf8')
    .split('\n')
    .filter((line) => /^\| `(?:MUSTER|OTEL)_/.test(line))
    .map((line) => line.split('|').map((cell) => cell.replaceAll('`', '').trim()));

  expect(Object.fromEntries(rows.map(([, variable, value]) => [variable, value]))).toEqual(
    Object.fromEntries(ALL_SETTINGS.map((setting) => [setting.variable, defaultOf(setting)])),
  );
  expect(rows).toHaveLength(ALL_SETTINGS.length);
  expect(rows.filter(([, , , meaning]) => !meaning)).toEqual([]);
});
