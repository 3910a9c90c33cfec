import type { InstanceDrift, WorldModel } from '#contracts';
import type { Event, FactsOf } from '../machine.js';

/** An agent that is paused until all its instances believe what is wanted. */
export interface Reload {
  wanted: WorldModel;
  sinceMs: number;
  untilMs: number;
  /** Once it has failed: why, and the run in which a person is asked. */
  failure?: { message: string; question: string };
}

export interface Builds {
  /** Oldest first. */
  known: string[];
  retired: string[];
  /** Until then its builds may differ, from each other and from other agents. */
  graceUntilMs: number;
}

/** What agents should believe, and what is being done about those that don't. */
export interface Worlds {
  sources: ReadonlyMap<string, { version: string; publishedAtMs: number }>;
  reloads: ReadonlyMap<string, Reload>;
  builds: ReadonlyMap<string, Builds>;
  /** By agent, as the watchdog last found them. */
  drifts: ReadonlyMap<string, { drifts: InstanceDrift[]; foundAtMs: number }>;
}

export type WorldCommand =
  | { type: 'publish-source'; source: string; version: string }
  | { type: 'request-reload'; agent: string; wanted: WorldModel }
  /** Every instance has said that it believes this. It counts only if that is still what is wanted. */
  | { type: 'confirm-reload'; agent: string; wanted: WorldModel }
  | { type: 'fail-reload'; agent: string; message: string }
  | { type: 'note-drift'; agent: string; drifts: InstanceDrift[] }
  | { type: 'note-build'; agent: string; build: string }
  | { type: 'retire-build'; agent: string; build: string; isRetired: boolean };

export type WorldFact = FactsOf<{
  'source-published': { source: string; version: string };
  'reload-requested': { agent: string; reload: Reload };
  'reload-failed': { agent: string; reload: Reload };
  'reload-ended': {
    agent: string;
    how: 'confirmed' | 'approved' | 'frozen';
    sinceMs: number;
    /** One that is now moot. */
    question?: string | undefined;
  };
  'instances-drifted': {
    agent: string;
    drifts: InstanceDrift[];
    sinceMs: number;
    webhooks: string[] | undefined;
  };
  'instances-agreed': { agent: string };
  'builds-changed': { agent: string; builds: Builds };
}>;

export function evolveWorlds(worlds: Worlds, { type, data, at }: Event<WorldFact>): Worlds {
  switch (type) {
    case 'source-published':
      return {
        ...worlds,
        sources: new Map(worlds.sources).set(data.source, { version: data.version, publishedAtMs: at }),
      };
    case 'reload-requested':
    case 'reload-failed':
      return { ...worlds, reloads: new Map(worlds.reloads).set(data.agent, data.reload) };
    case 'reload-ended':
      return { ...worlds, reloads: new Map([...worlds.reloads].filter(([agent]) => agent !== data.agent)) };
    case 'instances-drifted':
      return {
        ...worlds,
        drifts: new Map(worlds.drifts).set(data.agent, { drifts: data.drifts, foundAtMs: at }),
      };
    case 'instances-agreed':
      return { ...worlds, drifts: new Map([...worlds.drifts].filter(([agent]) => agent !== data.agent)) };
    case 'builds-changed':
      return { ...worlds, builds: new Map(worlds.builds).set(data.agent, data.builds) };
  }
}

export type StoredWorlds = {
  [Key in keyof Worlds]: Worlds[Key] extends ReadonlyMap<string, infer Value> ? [string, Value][] : never;
};

export const storedWorlds = ({ sources, reloads, builds, drifts }: Worlds): StoredWorlds => ({
  sources: [...sources],
  reloads: [...reloads],
  builds: [...builds],
  drifts: [...drifts],
});

export const restoredWorlds = ({ sources, reloads, builds, drifts }: StoredWorlds): Worlds => ({
  sources: new Map(sources),
  reloads: new Map(reloads),
  builds: new Map(builds),
  drifts: new Map(drifts),
});
