import { sample } from '../docs/samples.fixture.js';
import { api } from '../support/api.js';
import { eventually } from '../support/eventually.js';
import { describeWith } from '../support/further-programs.js';
import { findPrometheus, promtool } from '../support/prometheus.js';
import { times } from '../support/real-fleet.js';
import { findHelm, KUBERNETES_NAMESPACE, ofKind, PRODUCTION } from './helm.fixture.js';
import { startWatchedFleet } from './prometheus-fleet.fixture.js';
import {
  ALERTS,
  DASHBOARD,
  filled,
  groupingsIn,
  PANEL_QUERIES,
  selectorsIn,
} from './prometheus-queries.fixture.js';

const CHOSEN = { fleet: KUBERNETES_NAMESPACE, namespace: 'default' };
const SCALING_QUERY = sample('docs/metrics.md', 'muster_agent_tasks_demand');
const BACKLOG = 'max by (agent) (muster_agent_tasks_backlog)';

const findPrograms = () => Promise.all([findPrometheus(), findHelm()]);

// The tests are one story, in order: each leaves the fleet as the next needs it.
await describeWith('a fleet that Prometheus scrapes', findPrograms, ([program, helm]) => {
  let fleet: Awaited<ReturnType<typeof startWatchedFleet>>;
  beforeAll(async () => void (fleet = await startWatchedFleet(program)));
  afterAll(() => fleet.stop());

  const query = (expression: string) => fleet.prometheus.query(expression);
  const valuesOf = async (expression: string) => (await query(expression)).map(({ value }) => value);
  const comesTo = (expression: string, values: number[]) =>
    eventually(async () => expect(await valuesOf(expression), expression).toEqual(values));
  /** Waits for these values, by the one label that the answer has. */
  const comesToBy = (expression: string, values: Record<string, number>) =>
    eventually(async () => {
      const pairs = (await query(expression)).map(({ labels, value }) => [Object.values(labels)[0], value]);
      expect(Object.fromEntries(pairs), expression).toEqual(values);
    });
  const start = (count: number, request: object) =>
    times(count, (index) => fleet.space.apis[index % 2]!.start(request));

  test('increase sees the first event of its kind', async () => {
    await comesTo('muster_breaker_transitions_total{agent="broken", to="open"}', [0, 0]);
    await comesTo('muster_gateway_attempts_total{agent="broken", outcome="failed"}', [0]);
    await start(1, { agent: 'broken' });
    for (const series of [
      'muster_breaker_transitions_total{agent="broken", to="open"}',
      'muster_runs_closed_total{workflow="agent:broken", state="failed"}',
      'muster_attempt_duration_seconds_count{agent="broken"}',
      'muster_gateway_attempts_total{agent="broken", outcome="failed"}',
    ])
      await comesTo(`count(increase(${series}[5m]) > 0)`, [1]);
  });

  test('the backlog holds only the work that more instances would begin', async () => {
    await comesTo('muster_agent_slots{agent="busy"}', [1, 1]);
    const runs = { busy: 10, capped: 4, paced: 4, unserved: 3, broken: 2, echo: 2 };
    await Promise.all(Object.entries(runs).map(([agent, count]) => start(count, { agent })));
    await start(1, { workflow: 'reviewed' });

    const blocks = { capacity: 1, ceiling: 1, rate: 1, breaker: 1 };
    await comesToBy('max by (reason) (muster_agent_gate_blocked) > 0', blocks);
    await comesToBy(BACKLOG, { busy: 5, unserved: 3, capped: 0, paced: 0, broken: 0, echo: 0 });
    await comesToBy('max by (agent) (muster_agent_tasks_demand) > 0', { busy: 6, unserved: 3, capped: 1 });
    await comesTo(SCALING_QUERY.replace('echo', 'busy'), [6]);
    // Its rate would let another out in a minute, and change the counts that follow.
    await fleet.space.post('/v1/runs/cancel', { agent: 'paced', reason: 'A test.' });
  });

  test("the chart's queries give KEDA one figure for each agent, also for one with no instance", async () => {
    const agents = { busy: 1, unserved: 1 };
    const objects = await helm.render([PRODUCTION, { gateways: { research: { autoscaling: { agents } } } }]);
    const { triggers } = ofKind(objects, 'ScaledObject')[0]!.spec;
    const queryFor = (agent: string) => triggers.find(({ name }: any) => name === agent).metadata.query;
    await comesTo(queryFor('busy'), [6]);
    await comesTo(queryFor('unserved'), [3]);
  });

  test('what each service serves passes promtool check metrics', async () => {
    for (const { url } of [...fleet.coordinators, fleet.watchdogs[0]!, fleet.gateway]) {
      const text = await api(url).metrics();
      expect(text).toContain('nodejs_eventloop_lag_seconds');
      expect(await promtool(program, ['check', 'metrics'], text)).toEqual({ code: 0, said: '' });
    }
    expect(await fleet.prometheus.ask('labels')).not.toContainEqual(expect.stringMatching(/^exported_/));
  });

  test('each selector of each query finds series, with the labels that the query names', async () => {
    expect((await fleet.space.get(`/v1/runs/${'0'.repeat(24)}`)).status).toBe(503);
    const queries = [
      ...ALERTS.map(
        ({ expr, annotations }) => [expr, annotations.summary!.match(/(?<=\$labels\.)\w+/g)] as const,
      ),
      ...PANEL_QUERIES.map(({ expr, legendFormat }) => [expr, legendFormat?.match(/(?<=\{\{)\w+/g)] as const),
      [SCALING_QUERY, []] as const,
    ];
    for (const [text, shown] of queries) {
      const expression = filled(text, CHOSEN);
      await eventually(async () => {
        const labels: string[] = [];
        for (const selector of selectorsIn(expression)) {
          const series = await query(selector);
          expect(series, selector).not.toEqual([]);
          labels.push(...Object.keys(series[0]!.labels));
        }
        expect(labels, expression).toEqual(
          expect.arrayContaining(['__name__', ...groupingsIn(expression), ...(shown ?? [])]),
        );
      });
    }
  });

  test("the dashboard's variables have choices, and its panels have answers", async () => {
    for (const { name, query: text } of DASHBOARD.templating.list.filter(
      ({ type }: any) => type === 'query',
    )) {
      const [, selector, label] = /^label_values\((.*), (\w+)\)$/.exec(filled(text, CHOSEN))!;
      const choices = await fleet.prometheus.ask(`label/${label}/values`, { 'match[]': selector! });
      expect({ [name]: choices }).toEqual({ [name]: [CHOSEN[name as keyof typeof CHOSEN]] });
    }
    for (const values of [CHOSEN, { fleet: '.*', namespace: '.*' }]) {
      for (const text of PANEL_QUERIES.map(({ expr }) => expr))
        await eventually(async () => expect(await query(filled(text, values)), text).not.toEqual([]));
    }
  });

  test('the alerts notice what is wrong', async () => {
    await fleet.redis.config('SET', 'appendfsync', 'everysec');
    await comesToBy('max by (agent) (ALERTS{alertname="MusterAgentUnserved"})', { unserved: 1 });
    await comesToBy('max by (agent) (ALERTS{alertname="MusterBacklogNotServed"})', { busy: 1 });
    for (const name of [
      'ArchiveBehind',
      'BoundaryTripped',
      'BreakerOpen',
      'PatrolFailing',
      'RedisNotDurable',
    ])
      await comesTo(`max(ALERTS{alertname="Muster${name}"})`, [1]);
    const { groups } = await fleet.prometheus.ask('rules');
    const healths = groups.flatMap(({ rules }: any) => rules.map(({ health }: any) => health));
    expect(healths).toEqual(ALERTS.map(() => 'ok'));
  });

  test('every replica gives the same fleet, which stays right when one dies and when it empties', async () => {
    const unarchived = 'muster_unarchived_runs{status="waiting"}';
    await comesTo('muster_open_runs', [20, 20]);
    await comesTo(unarchived, [7, 7]);
    await comesTo('muster_oldest_review_age_seconds > bool 0', [1, 1]);

    await Promise.all([fleet.coordinators[1]!.kill(), fleet.watchdogs[1]!.kill()]);
    await comesTo('muster_open_runs', [20]);
    await comesTo(SCALING_QUERY.replace('echo', 'busy'), [6]);

    await fleet.space.post('/v1/agents/unserved/freeze', { reason: 'A test.' });
    await comesToBy(`${BACKLOG} > 0`, { busy: 5 });

    await fleet.space.post('/v1/runs/cancel', { reason: 'A test.' });
    await fleet.space.delete('/v1/definitions/boundary/risky');
    for (const gauge of [
      'open_runs',
      'oldest_review_age_seconds',
      'agent_tasks_demand',
      'agent_gate_blocked',
    ])
      await comesTo(`max(muster_${gauge})`, [0]);
    await comesTo('muster_boundary_tripped', []);
    await comesTo(unarchived, [27]);
  });

  test('timers are seen to be late once no watchdog is left', async () => {
    await fleet.watchdogs[0]!.kill();
    await fleet.space.start({ workflow: 'timed' });
    await comesTo('muster_overdue_seconds{queue="timers"} > bool 0', [1]);
    await comesTo('ALERTS{alertname="MusterWatchdogsDown"}', [1]);
  });
});
