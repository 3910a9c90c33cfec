// The parts of the surface that tables in the code hold.
import type { Argument, Command, Option } from 'commander';
import { agentQueue, DEAD_LETTER_QUEUE, EXCHANGES, instanceQueue, partitionQueue } from '#bus';
import { hasRole, type Role, ROLES } from '#contracts';
import { createProgram } from '../../../apps/cli/src/program.js';
import { PROTOCOL_RULES } from '../../../apps/coordinator/src/access/protocol-rules.js';
import { ROUTE_RULES, type RouteRule } from '../../../apps/coordinator/src/access/route-rules.js';
import { METHODS, STREAMING_METHODS } from '../../../apps/coordinator/src/protocols/a2a/methods.js';
import { FLEET_TOOLS } from '../../../apps/coordinator/src/protocols/mcp/fleet-tools.js';
import { ALL_SETTINGS, type Setting } from '../../../libs/service/src/settings/table.js';
import { listMetrics } from '../../../scripts/reference/metrics.js';
import { PACKAGE } from '../package.js';
import { routeOf, withoutProse } from './documents.js';
import { type Area, areaOf, type Entry, type Field, objectOf, type Shape } from './shape.js';

type Entries = [string, Entry][];

/** A setting's form is code, so it is known by which of these it takes. Only ever add to them. */
const SAMPLES =
  `0 1 16 100 256 65535 1000000 0.5 0s 1ms 1h30m 30d 1KiB 4GiB word RS256 debug silent grpc http/json
  2030-01-31T09:00:00Z ::1 loopback http://host https://host/path amqp://host amqps://host redis://host
  rediss://host redis+sentinel://host:1/name redis+cluster://host:1 postgres://host/name s3://bucket`.split(
    /\s+/,
  );

const rolesWith = (role: Role): string[] => ROLES.filter((held) => hasRole({ roles: [held] }, role));

function callersOf({ role, own, isFleetWide, isUnlimited, takesStreamToken }: RouteRule): Shape {
  const lesser = { open: ['no token', 'no role'], none: ['no role'], any: [] };
  const callers = [
    ...(role === 'open' || role === 'none' || role === 'any' ? [...lesser[role], ...ROLES] : rolesWith(role)),
    ...(own ? ['the submitter of a root run'] : []),
    ...(own === 'run' ? ['the submitter of a child run'] : []),
    ...(takesStreamToken ? ['a stream token'] : []),
  ];
  return objectOf([
    ['caller', { enum: callers }],
    ['reaching all namespaces', {}, isFleetWide],
    ['having no limits', {}, isUnlimited],
  ]);
}

/** Who may call each route, A2A's and MCP's too. */
export function access(): Area {
  const entries = Object.entries({ ...ROUTE_RULES, ...PROTOCOL_RULES }).flatMap(([route, rule]): Entries => {
    const [method = '', path] = route.split(' ');
    const place = path ? routeOf(method, path) : route;
    if (!rule) return [];
    const flags = Object.entries(rule.flags ?? {});
    return [
      [place, { takes: callersOf(rule), is: rule.action }],
      ...flags.map(([flag, role]): Entries[0] => [`${place}?${flag}`, { takes: callersOf({ role }) }]),
    ];
  });
  return areaOf(entries);
}

export const protocols = (): Area =>
  areaOf([
    ...Object.keys({ ...METHODS, ...STREAMING_METHODS }).map((method): Entries[0] => [`A2A ${method}`, {}]),
    ...FLEET_TOOLS.map(({ tool }): Entries[0] => [
      `MCP ${tool.name}`,
      { takes: withoutProse(tool.inputSchema) as Shape },
    ]),
  ]);

export const broker = (): Area =>
  areaOf([
    ...Object.values(EXCHANGES).map((name): Entries[0] => [`exchange ${name}`, {}]),
    ...[
      agentQueue('NS', 'AGENT'),
      instanceQueue('NS', 'AGENT', 'INSTANCE'),
      partitionQueue(0),
      DEAD_LETTER_QUEUE,
    ].map((name): Entries[0] => [`queue ${name}`, {}]),
  ]);

function settingOf({ variable, form, default: fallback, requiredBy = [] }: Setting): Entry {
  const isCeiling = variable.startsWith('MUSTER_MAX_') && typeof fallback === 'string';
  const fields: Field[] = [
    ['value', { enum: SAMPLES.filter((sample) => form.parse(sample) !== undefined) }],
    ...(['coordinator', 'gateway', 'watchdog'] as const).map((service): Field => [
      `for a ${service}`,
      {},
      requiredBy.includes(service),
    ]),
  ];
  // A ceiling's default may rise. Any other default stays.
  if (isCeiling) fields.push(['default', { maximum: Number(form.parse(fallback)) }]);
  return { takes: objectOf(fields), is: isCeiling ? undefined : fallback };
}

export const settings = (): Area =>
  areaOf(ALL_SETTINGS.map((setting) => [setting.variable, settingOf(setting)]));

function valueOf({ argChoices, variadic }: Argument | Option): Shape {
  const one = argChoices ? { enum: argChoices } : { type: 'string' };
  return variadic ? { anyOf: [one, { type: 'array', items: one }] } : one;
}

function flagsOf(option: Option): Field[] {
  const alone = { enum: ['given alone'] };
  const withValue = objectOf([['value', valueOf(option)]]);
  const uses = option.required ? [withValue] : option.optional ? [alone, withValue] : [alone];
  const isRequired = option.mandatory && option.defaultValue === undefined;
  const names = [option.long, option.short].filter((name) => name !== undefined);
  return names.map((name, at) => [name, { anyOf: uses }, isRequired && at === 0]);
}

export function commandsIn(command: Command, above: string[] = []): Entries {
  const takes = objectOf([
    ...command.registeredArguments.map((one, at): Field => [
      `argument ${at + 1}`,
      valueOf(one),
      one.required,
    ]),
    ...command.options.flatMap(flagsOf),
  ]);
  return [command.name(), ...command.aliases()].flatMap((name): Entries => [
    [[...above, name].join(' '), { takes }],
    ...command.commands.flatMap((subcommand) => commandsIn(subcommand, [...above, name])),
  ]);
}

export async function cli(): Promise<Area> {
  // A command is defined only once it is named.
  const names = (await createProgram([])).commands.map((command) => command.name());
  return areaOf(commandsIn(await createProgram(names)));
}

/** By service, since each is scraped as a job of its own. */
export const metrics = (): Area =>
  areaOf(
    listMetrics().map(({ service, name, type, labels }) => {
      const fields = Object.entries(labels).map(([label, words]): Field => [
        label,
        words ? { enum: words } : {},
        true,
      ]);
      return [`${name} of a ${service}`, { is: type, gives: objectOf(fields) }];
    }),
  );

export const packageEntries = (): Area =>
  areaOf([...Object.keys(PACKAGE.exports), ...Object.keys(PACKAGE.bin)].map((name) => [name, {}]));
