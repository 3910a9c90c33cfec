import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { parse } from 'yaml';

export const inProject = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
export const read = (path: string) => readFileSync(inProject(path), 'utf8');

export const ALERTS_FILE = 'deploy/prometheus/alerts.yml';
export const ALERTS: { alert: string; expr: string; annotations: Record<string, string> }[] = parse(
  read(ALERTS_FILE),
).groups.flatMap(({ rules }: any) => rules);

export const DASHBOARD = JSON.parse(read('deploy/grafana/muster.json'));

/** Fills in the variables, as Grafana does. */
export const filled = (query: string, values: Record<string, string>): string =>
  query.replace(
    /\$(\w+)/g,
    (variable, name: string) => ({ __rate_interval: '1m', ...values })[name] ?? variable,
  );

export const PANEL_QUERIES: { title: string; expr: string; legendFormat?: string }[] =
  DASHBOARD.panels.flatMap(({ title, targets = [] }: any) =>
    targets.map((target: object) => ({ title, ...target })),
  );

const GROUPING = /\b(?:by|without|on|ignoring) \(([^)]*)\)/g;
const OPERATORS = ['and', 'or', 'unless', 'group_left', 'sum', 'max', 'min', 'topk'];

/** The labels that a query groups or matches by. */
export const groupingsIn = (query: string): string[] =>
  [...query.matchAll(GROUPING)].flatMap(([, labels]) => labels!.split(', '));

/** Each selector of a query. One with a choice, as in `queue=~"a|b"`, gives a selector for each branch. */
export function selectorsIn(query: string): string[] {
  const bare = query.replace(GROUPING, '').replace(/\[\w+\]/g, '');
  // A name that a bracket follows is a function's.
  return [...bare.matchAll(/\b([a-z_]\w*)\b(?:\{[^}]*\}|(?!\())/g)]
    .filter(([, name]) => !OPERATORS.includes(name!))
    .flatMap(([selector]) => {
      const [choice] = /[a-z]+(?:\|[a-z]+)+/.exec(selector) ?? [];
      return choice ? choice.split('|').map((branch) => selector.replace(choice, branch)) : selector;
    });
}
