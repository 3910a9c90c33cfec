import { LIMIT_SETTINGS, type Setting, SETTINGS } from '../../../libs/service/src/settings/table.js';
import { commentsIn } from '../comments.js';
import { code, type Table, type Tables } from '../table.js';

const OF_SERVICES = 'libs/service/src/settings/table.ts';
const OF_LIMITS = 'libs/contracts/src/limits.ts';

function defaultOf({ default: value = '', requiredBy }: Setting): string {
  if (requiredBy) return `required by: ${requiredBy.join(', ')}`;
  const values = typeof value === 'object' ? [value.coordinator, value.gateway, value.watchdog] : [value];
  return values.map(code).join(', ');
}

export const tables: Tables = () => {
  const unlisted = new Map<string, Setting>(Object.entries({ ...SETTINGS, ...LIMIT_SETTINGS }));
  const group = (file: string, constant: string): Table => [
    ['Variable', 'Default', 'Meaning'],
    ...commentsIn(file, constant).map(({ name, text }) => {
      const setting = unlisted.get(name);
      if (!setting) throw new Error(`${name} in ${file} is no setting, or is in two groups.`);
      unlisted.delete(name);
      return [code(setting.variable), defaultOf(setting), text];
    }),
  ];
  const groups = {
    connections: group(OF_SERVICES, 'CONNECTIONS'),
    services: group(OF_SERVICES, 'SERVICES'),
    exports: group(OF_SERVICES, 'EXPORTS'),
    oidc: group(OF_SERVICES, 'OIDC'),
    limits: group(OF_LIMITS, 'BOUNDS'),
    work: group(OF_LIMITS, 'WORK_DEFAULTS'),
  };
  if (unlisted.size > 0) throw new Error(`No group has the settings ${[...unlisted.keys()].join(', ')}.`);
  return groups;
};
