import { csvOfRows } from '#contracts';
import { auditRows } from '#insight';
import { readCounts } from './read-counts.js';

const HEADER = 'route,baseline_successes,baseline_trials,candidate_successes,candidate_trials';
const read = (text: string) => readCounts(text, 'routes.csv');

test.each([
  `${HEADER}\n"a, b",900,1200,0,30`,
  `sep=;\r\n${HEADER.replaceAll(',', ';')};;\r\na, b;900,00;1.200;0;30;;\r\n;;;;\r\n`,
  `A "title\r\r${HEADER.replaceAll(',', '\t')}\r a, b \t900\t1\u202f200\t0.0\t30`,
  'Notes,Candidate Trials,candidateSuccesses,Baseline-Trials,BASELINE_SUCCESSES, Route\n"two\nlines",30,0,"1,200",900.0,"a, b"',
])('%j is read', (text) => {
  expect(read(text)).toEqual([
    { route: 'a, b', baseline: { successes: 900, trials: 1200 }, candidate: { successes: 0, trials: 30 } },
  ]);
});

test.each([
  ['a;900;2.000;0;30', 900],
  ['a;1,000;2,000;0;1,030', 1000],
  ['a;9.00E+02;２０００;0;30', 900],
])('the counts in %j are settled by their neighbours', (row, successes) => {
  expect(read(`${HEADER.replaceAll(',', ';')}\n${row}`)[0]!.baseline).toEqual({ successes, trials: 2000 });
});

test.each([
  ['', 'no header with the columns'],
  [HEADER, 'no routes'],
  [
    `${HEADER.replace('baseline_trials', 'baseline_trails')}\na,1,2,1,2`,
    'lacks baseline_trials. Is "baseline_trails" misspelt?',
  ],
  [`${HEADER},route\na,1,2,1,2,b`, 'route twice'],
  [`Title\n${HEADER}\n\na,1,,1,2`, 'line 4: baseline_trials is empty'],
  [`${HEADER}\na,3,2,1,2`, 'more than its 2 trials'],
  [`${HEADER}\na,-1,2,1,2`, 'must be a whole number'],
  [`${HEADER}\na,0.595,2,1,2`, 'must be a whole number'],
  [`${HEADER}\na,1,400.000,1,2`, 'thousands or decimals'],
  [`${HEADER}\na,1,1.2E+03,1,2`, 'may have been rounded'],
  [`${HEADER}\na,1,1,200,1,2`, 'more cells than the header'],
  [`${HEADER}\na,1,2,1,2\na,1,2,1,2`, 'line 3: The route "a" is on line 2 too'],
  [`${HEADER}\na,1,2,1,2\nTotal,1,2,1,2`, 'looks like a sum'],
  [`${HEADER}\n"a,1,2,1,2`, 'Quote Not Closed'],
])('%j is refused', (text, message) => {
  expect(() => read(text)).toThrow(message);
});

test('no exported cell begins a formula, whether a spreadsheet splits at commas or at semicolons', () => {
  const names = ['=1+1', '+1', '-1', '@SUM(A1)', '＝1', 'a;=1', 'a;""=1', 'a\n=1', '\u202e=1'];
  const rows = auditRows(read([HEADER, ...names.map((name) => `"${name}",9,10,1,10`)].join('\n')));
  const lines = csvOfRows(rows);
  expect(lines[1]).toMatch(/^"'=1\+1","0.9","0.1","'-0.8",/);
  expect(
    lines
      .join('\n')
      .split(/[,;\n]/)
      .filter((cell) => /^[\s"]*[=+\-@＝]/.test(cell)),
  ).toEqual([]);
});
