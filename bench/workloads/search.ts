// The runs are made up, and written through the archive's own code. Each search goes over HTTP, and is checked.
import { seededRandom } from '../../libs/clock/src/index.js';
import { formatTime, type RunQuery, silentLogger } from '../../libs/contracts/src/index.js';
import { creationScore } from '../../libs/engine/src/index.js';
import { type ArchivedRun, ServerDatabase, SqlArchive } from '../../libs/store/src/index.js';
import { findPostgres, startPostgres } from '../../test/support/postgres.js';
import { MEASURES, type Sample } from '../figures.js';
import type { Trial } from '../trial.js';
import { musterFor, type Workload } from './workload.js';

const PAGE = 100;
const WORDS_PER_RUN = 60;
const WRITTEN_TOGETHER = 1000;
const APART_MS = 60_000;

export const search: Workload = {
  name: 'search',
  about: 'A page of each kind of search, among 100,000 runs in a PostgreSQL archive.',
  among: 'muster',
  run,
};

async function run(trial: Trial): Promise<void> {
  const program = await findPostgres();
  const server = await startPostgres(program, { isDurable: true });
  try {
    const runs = madeUpRuns(trial.count(100_000));
    trial.plan.say(`Archiving ${runs.length} runs in PostgreSQL ${program.version}`);
    const archive = new SqlArchive(new ServerDatabase(server.url, 'bench'), silentLogger);
    for (let from = 0; from < runs.length; from += WRITTEN_TOGETHER)
      await archive.namespace('default').put(runs.slice(from, from + WRITTEN_TOGETHER));
    await archive.close();

    const searches = Object.entries(searchesAmong(runs)).map(([name, query]) => {
      const expected = runs
        .filter((one) => matches(one, query))
        .slice(-PAGE)
        .reverse();
      return { name, query, expected: expected.map(({ id }) => id).join() };
    });
    const entrant = await trial.enter(musterFor(trial, { settings: { MUSTER_ARCHIVE_URL: server.url } }));
    await trial.measure([entrant], async ({ session }) => {
      const sample: Sample = {};
      for (const { name, query, expected } of searches) {
        const beganAt = performance.now();
        const { items } = await session.client.search.runs({ ...query, limit: PAGE });
        sample[`${name}, ms`] = performance.now() - beganAt;
        if (items.map(({ id }) => id).join() !== expected) throw new Error(`The search by ${name} is wrong.`);
      }
      return { [MEASURES.slowestSearch]: Math.max(...Object.values(sample)), ...sample };
    });
  } finally {
    await server.stop();
  }
}

/** The last two are the hard cases for an index. */
function searchesAmong(runs: ArchivedRun[]): Record<string, RunQuery> {
  const timeAt = (share: number): string =>
    formatTime(runs[Math.floor(runs.length * share)]?.closedAtMs ?? 0);
  return {
    workflow: { workflow: 'flow-7' },
    agent: { agent: 'agent-31' },
    'state and error': { state: 'failed', error: 'error-3' },
    label: { labels: { customer: 'c42' } },
    time: { since: timeAt(0.2), until: timeAt(0.3) },
    'common word': { text: 'w1' },
    'rare words': { text: 'w900 w40' },
    'word of the older half': { text: 'legacy' },
    'common words that never meet': { text: 'even odd' },
  };
}

function madeUpRuns(count: number): ArchivedRun[] {
  const random = seededRandom(1);
  const below = (limit: number): number => Math.floor(random() * limit);
  const firstAtMs = Date.now() - count * APART_MS;
  return Array.from({ length: count }, (_, place) => {
    const id = place.toString(16).padStart(24, '0');
    const atMs = firstAtMs + place * APART_MS;
    const error = below(20) === 0 ? `error-${below(10)}` : undefined;
    const state = error ? 'failed' : 'completed';
    const shown = { workflow: `flow-${below(20)}`, state, labels: { customer: `c${below(5000)}` } };
    // As in any language, a word's frequency falls with its rank.
    const words = Array.from({ length: WORDS_PER_RUN }, () => `w${Math.floor(50_000 ** random())}`);
    words.push(place % 2 === 0 ? 'even' : 'odd', place < count / 2 ? 'legacy' : 'current');
    const times = { createdAt: formatTime(atMs), closedAt: formatTime(atMs) };
    return {
      id,
      head: '0:',
      entries: [],
      dataKey: undefined,
      summary: JSON.stringify({ id, ...shown, ...times, errorCode: error }),
      score: creationScore(atMs, 0),
      closedAtMs: atMs,
      reservesId: false,
      isErased: false,
      facets: { ...shown, error, agents: [1, 2, 3].map(() => `agent-${below(50)}`), words },
      passages: [],
    };
  });
}

const matches = ({ facets, closedAtMs: atMs }: ArchivedRun, query: RunQuery): boolean =>
  (['workflow', 'state', 'error'] as const).every((key) => !query[key] || query[key] === facets[key]) &&
  (!query.agent || facets.agents?.includes(query.agent) === true) &&
  (!query.labels || query.labels.customer === facets.labels?.customer) &&
  (!query.since || atMs >= Date.parse(query.since)) &&
  (!query.until || atMs < Date.parse(query.until)) &&
  (query.text?.split(' ') ?? []).every((word) => facets.words?.includes(word));
