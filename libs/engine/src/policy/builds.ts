import type { Context } from '../machine.js';
import type { Policy } from './policy.js';
import type { Builds, WorldCommand, WorldFact } from './worlds.js';

const BUILDS_REMEMBERED = 32;

export const isInGrace = ({ worlds }: Policy, agent: string, now: number): boolean =>
  (worlds.builds.get(agent)?.graceUntilMs ?? 0) > now;

export const isRetired = ({ worlds }: Policy, agent: string, build: string | undefined): boolean =>
  build !== undefined && worlds.builds.get(agent)?.retired.includes(build) === true;

export function changeBuilds(
  { worlds, catalog }: Policy,
  command: Extract<WorldCommand, { build: string }>,
  { now, limits }: Context,
): WorldFact[] {
  const { agent, build } = command;
  const before = worlds.builds.get(agent) ?? { known: [], retired: [], graceUntilMs: 0 };
  const changed = (more: Partial<Builds>): WorldFact[] => [
    { type: 'builds-changed', data: { agent, builds: { ...before, ...more } } },
  ];
  if (command.type === 'retire-build') {
    const others = before.retired.filter((one) => one !== build);
    if (before.retired.includes(build) === command.isRetired) return [];
    return changed({ retired: command.isRetired ? [...others, build].slice(-BUILDS_REMEMBERED) : others });
  }
  if (before.known.includes(build)) return [];
  // An agent's first build replaces nothing.
  const graceMs =
    before.known.length === 0 ? 0 : (catalog.Agent.get(agent)?.rolloutGraceMs ?? limits.rolloutGraceMs);
  return changed({ known: [...before.known, build].slice(-BUILDS_REMEMBERED), graceUntilMs: now + graceMs });
}
