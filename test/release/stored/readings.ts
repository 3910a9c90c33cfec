import type { EvidenceSummary, Page, ParkedView } from '#contracts';
import type { Reading } from './fixture.js';
import type { Stage } from './stage.js';

const LISTS = `definitions contracts schedules routes audit/routes audit/tools validations tokens actions
  fleet/actions?action=create-token runs reviews freezes evidence evidence/key sources deviations boundaries incidents keys mailboxes
  mailboxes/reader/messages mailboxes/@client/messages topics subscriptions agents agents/tutor/threads/one`;

/** These tell of the moment of reading, or of who is connected, and not of what is stored. */
const PASSING = new Set(['instances', 'queue']);

const lasting = (body: unknown): unknown =>
  JSON.parse(JSON.stringify(body), (key, value: unknown) => (PASSING.has(key) ? undefined : value));

/** What the API says of a namespace now, which each later release must say too. It may say more. */
export async function takeReadings(stage: Stage): Promise<Reading[]> {
  const { fleet, namespace, runs } = stage;
  const evidence = await stage.get<Page<EvidenceSummary>>('/v1/evidence');
  const parked = await stage.get<Page<ParkedView>>('/v1/parked');
  const paths = [
    ...LISTS.split(/\s+/),
    ...runs.flatMap(({ id }) => [`runs/${id}`, `runs/${id}/events`]),
    ...evidence.items.slice(0, 1).map(({ id }) => `evidence/${id}`),
    ...parked.items.map(({ id }) => `parked/${id}`),
  ];
  const asks: Stage['asks'] = [...paths.map((path) => ({ path: `/v1/${path}` })), ...stage.asks];
  const readings: Reading[] = [];
  for (const ask of asks) {
    // Only a token may be refused. Any other refusal is a mistake in a scene, and would prove nothing later.
    const answer = ask.token
      ? await fleet.in(namespace, ask.token).get(ask.path)
      : { status: 200, body: await stage.get(ask.path) };
    const body = answer.status === 200 ? lasting(answer.body) : {};
    readings.push({ namespace, ...ask, status: answer.status, body });
  }
  return readings;
}
