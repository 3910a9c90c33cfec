import { hash } from 'node:crypto';
import { quoted, Refusal } from '#contracts';
import { VERSION } from '#service/package';
import type { Skill } from '#control';
import { Deputy } from '../deputy.js';
import type { Exchange } from '../protocol-routes.js';

export const A2A_VERSION = '1.0';
const MODES = ['application/json', 'text/plain'];
const SKILL_ID = /^(agent:)?[a-z0-9][a-z0-9-]{0,62}$/;
const PUBLIC_MAX_AGE_SECONDS = 300;

/** The same on every fleet, and for a name that exists as for one that doesn't. */
const PUBLIC_SKILL = {
  id: 'run',
  name: 'Run a workflow or an agent',
  description: 'The extended card, which needs a token, lists what its holder may start.',
  tags: ['muster'],
};

/** The one skill that the request's URL stands for, if it names one. */
export function skillInPath({ request }: Exchange): string | undefined {
  const { skill = '' } = request.params as { skill?: string };
  if (skill === '') return undefined;
  if (SKILL_ID.test(skill)) return skill;
  throw new Refusal('not-found', `${quoted(skill)} can't be the name of a workflow or an agent.`);
}

/** To a request that has a token, it gives the extended card. */
export async function serveCard(exchange: Exchange): Promise<void> {
  const { request, reply, access } = exchange;
  const hasToken = request.headers.authorization !== undefined;
  if (hasToken) await access.admit(request, reply, 'POST /a2a');
  const body = JSON.stringify(
    hasToken ? await extendedCard(new Deputy(exchange, 'a2a')) : publicCard(exchange),
  );
  const etag = `"${hash('sha256', body).slice(0, 32)}"`;
  reply.headers({
    etag,
    vary: 'Authorization',
    'cache-control': hasToken ? 'private, no-cache' : `max-age=${PUBLIC_MAX_AGE_SECONDS}`,
  });
  if (request.headers['if-none-match'] === etag) await reply.status(304).send();
  else await reply.type('application/json').send(body);
}

export async function extendedCard(deputy: Deputy): Promise<object> {
  const card = publicCard(deputy.exchange);
  const named = skillInPath(deputy.exchange);
  const offered = await deputy.skills();
  if (named === undefined) return { ...card, skills: offered.map(skillOf) };
  const skill = await deputy.skill(named);
  const skills = offered.filter(({ id }) => id === skill.id).map(skillOf);
  return { ...card, description: skills[0]?.description ?? card.description, skills };
}

function publicCard(exchange: Exchange) {
  const { request, publicUrl = `http://${request.host}`, hasPushes } = exchange;
  const skill = skillInPath(exchange);
  const url = `${publicUrl}/a2a${skill === undefined ? '' : `/${skill}`}`;
  return {
    name: skill ?? 'Muster',
    description:
      skill === undefined
        ? 'A fleet of agents and workflows. Name the one to run in the metadata of a message, as "skill".'
        : 'A workflow or an agent of a Muster fleet.',
    version: VERSION,
    supportedInterfaces: [{ url, protocolBinding: 'JSONRPC', protocolVersion: A2A_VERSION }],
    capabilities: { streaming: true, pushNotifications: hasPushes, extendedAgentCard: true },
    securitySchemes: { bearer: { httpAuthSecurityScheme: { scheme: 'Bearer' } } },
    securityRequirements: [{ schemes: { bearer: { list: [] } } }],
    defaultInputModes: MODES,
    defaultOutputModes: MODES,
    skills: [PUBLIC_SKILL],
  };
}

function skillOf({ id, target, description }: Skill) {
  const kind = target.workflow === undefined ? 'agent' : 'workflow';
  const name = target.workflow ?? target.agent;
  return { id, name, description: description ?? `Runs the ${kind} ${name}.`, tags: [kind] };
}
