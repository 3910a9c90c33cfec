import type { TaskPushNotificationConfig } from '@a2a-js/sdk';
import { PushNotificationNotSupportedError } from '@a2a-js/sdk/errors';
import { hash } from 'node:crypto';
import { quoted, Refusal, type Rule, rules } from '#contracts';
import type { PushDraft } from '#control';
import { held, invalid } from '../../http/checks.js';
import type { Deputy } from '../deputy.js';

const URL_TEXT = rules.label(2048);
const HEADER_VALUE = /^[ -~]{0,4096}$/;
const SCHEME: Rule = {
  expected: 'an HTTP authentication scheme, such as Bearer',
  accepts: (value) => typeof value === 'string' && /^[\w.-]{1,64}$/.test(value),
};

function requirePushes({ exchange }: Deputy): void {
  if (!exchange.hasPushes)
    throw new PushNotificationNotSupportedError(
      'Push notifications are off: the coordinator has no MUSTER_PUSH_ALLOW.',
    );
}

/** Unlike other mistakes, this one must not quote its value. */
function secretIn(place: string, value: string): string | undefined {
  if (HEADER_VALUE.test(value)) return value || undefined;
  throw invalid(place, `${place} must be at most 4096 printable ASCII characters.`);
}

/** With no id it is named for its URL, so that giving it twice registers it once. */
export function pushDraftOf(
  deputy: Deputy,
  { id, url, token, authentication }: TaskPushNotificationConfig,
): PushDraft {
  requirePushes(deputy);
  deputy.namespace.a2a.checkPushUrl(held('url', url, URL_TEXT));
  return {
    id: held('id', id || hash('sha256', url).slice(0, 16), rules.KEY),
    url,
    token: secretIn('token', token),
    authentication: authentication && {
      scheme: held('authentication.scheme', authentication.scheme, SCHEME),
      credentials: secretIn('authentication.credentials', authentication.credentials),
    },
  };
}

/** Credentials are never given back. */
const configOf = (taskId: string, { id, url, token, authentication }: PushDraft) => ({
  id,
  taskId,
  url,
  token,
  authentication: authentication && { scheme: authentication.scheme },
});

export async function registerPush(deputy: Deputy, run: string, draft: PushDraft): Promise<object> {
  const details = { origin: new URL(draft.url).origin };
  await deputy.as('CreateTaskPushNotificationConfig', { run, details }, () =>
    deputy.namespace.a2a.registerPush(run, draft, deputy.caller.identity),
  );
  return configOf(run, draft);
}

/** The caller's own. */
export async function listPushes(deputy: Deputy, run: string): Promise<ReturnType<typeof configOf>[]> {
  requirePushes(deputy);
  await deputy.permit('GET /v1/runs/:id', run);
  return (await deputy.namespace.a2a.pushTargets(run, deputy.call.actor)).map((target) =>
    configOf(run, target),
  );
}

export async function getPush(deputy: Deputy, run: string, id: string): Promise<object> {
  const config = (await listPushes(deputy, run)).find((one) => one.id === id);
  if (config) return config;
  throw new Refusal('not-found', `The task ${run} has no push notification config ${quoted(id)}.`);
}

export async function removePush(deputy: Deputy, run: string, id: string): Promise<object> {
  requirePushes(deputy);
  await deputy.as('DeleteTaskPushNotificationConfig', { run }, () =>
    deputy.namespace.a2a.removePush(run, id, deputy.call.actor),
  );
  return {};
}
