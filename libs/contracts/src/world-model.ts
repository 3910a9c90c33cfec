import type { WorldModel } from './wire.js';

/** One thing that an agent believes: the version of a source, or of a rule set. */
export interface Belief {
  of: 'source' | 'rules';
  name: string;
  version: string;
}

/** Rules that read `NAME@VERSION` are a set that agents share. Any other text is the agent's own, and has no name. */
export function beliefsIn({ rules, sources = {} }: WorldModel): Belief[] {
  const beliefs = Object.entries(sources).map(([name, version]): Belief => ({ of: 'source', name, version }));
  if (rules === undefined) return beliefs;
  const [, name = '', version = rules] = /^([\w.-]{1,128})@(\S{1,128})$/.exec(rules) ?? [];
  return [...beliefs, { of: 'rules', name, version }];
}

export function worldModelOf(beliefs: Belief[]): WorldModel {
  const rules = beliefs.findLast(({ of }) => of === 'rules');
  const sources = beliefs
    .filter(({ of }) => of === 'source')
    .map(({ name, version }) => [name, version] as const);
  return {
    rules: rules && (rules.name ? `${rules.name}@${rules.version}` : rules.version),
    sources: Object.fromEntries(sources),
  };
}

/** Where no version is published, the one that sorts first, with numbers read as numbers, is taken to be the older. */
export function isOlderVersion(one: string, other: string): boolean {
  const padded = (version: string): string => version.replace(/\d+/g, (digits) => digits.padStart(32, '0'));
  return padded(one) < padded(other);
}

/** Whether a world model has all that is wanted. */
export const believes = (model: WorldModel | undefined, { rules, sources = {} }: WorldModel): boolean =>
  (rules === undefined || model?.rules === rules) &&
  Object.entries(sources).every(([name, version]) => model?.sources?.[name] === version);

export interface SourceView {
  name: string;
  version: string;
  publishedAt: string;
}

/** Instances of an agent that are behind what is published, or behind its other instances. */
export interface InstanceDrift extends Pick<Belief, 'of' | 'name'> {
  believed: string;
  current: string;
  published: boolean;
}

export interface DriftView {
  agent: string;
  drifts: InstanceDrift[];
  /** Set while it is paused to reload. */
  reload?: { wanted: WorldModel; since: string; failure?: string | undefined } | undefined;
}
