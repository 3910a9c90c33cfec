import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import type { Page, ReviewView, RunView, StartRequest, TracedEvent } from '#contracts';
import type { Api } from '../../support/api.js';
import { eventually } from '../../support/eventually.js';
import { agentsIn } from './agents.js';
import type { Nudge, Reading, RecordedRun } from './fixture.js';
import type { ShiftedFleet } from './shifted-fleet.js';

const DEFINITIONS = readFileSync(new URL('definitions.yaml', import.meta.url), 'utf8');

/** One namespace while a fixture is recorded: what the scenes do in it, and what they expect of it later. */
export class Stage {
  /** To be read besides each run, and the lists that every namespace has. */
  readonly asks: Pick<Reading, 'path' | 'token'>[] = [];
  /** How many messages must stay in the outbox, as a request for a turn does until it is granted. */
  owed = 0;

  constructor(
    readonly fleet: ShiftedFleet,
    readonly namespace: string,
    readonly runs: Omit<RecordedRun, 'head' | 'isOpen'>[] = [],
  ) {}

  get http(): Api {
    return this.fleet.in(this.namespace);
  }

  async open(definitions = DEFINITIONS): Promise<this> {
    await this.http.apply(definitions.replaceAll('$NAMESPACE', this.namespace));
    this.fleet.serve(this.namespace, agentsIn('before'));
    return this;
  }

  async get<Body>(path: string): Promise<Body> {
    const answer = await this.http.get(path);
    assert.equal(answer.status, 200, `${path}: ${JSON.stringify(answer.body)}`);
    return answer.body as Body;
  }

  async post<Body>(path: string, body: unknown = {}, headers = {}): Promise<Body> {
    const answer = await this.http.post(path, body, headers);
    assert.ok(answer.status < 300, `${path}: ${JSON.stringify(answer.body)}`);
    return answer.body as Body;
  }

  /** Starts a run, and answers its id once its trace has so many events of the type. */
  async start(request: StartRequest, until = 'run-submitted', count = 1): Promise<string> {
    const { id } = await this.post<RunView>('/v1/runs', { input: 'text', ...request });
    await this.reach(id, until, count);
    return id;
  }

  async reach(run: string, type: string, count = 1): Promise<void> {
    await eventually(async () => {
      const { items } = await this.get<Page<TracedEvent>>(`/v1/runs/${run}/events`);
      const types = items.map((event) => event.type);
      assert.ok(types.filter((one) => one === type).length >= count, `No ${type} in: ${types.join(' ')}`);
    });
  }

  /** How a person will decide the run's open review. */
  async decision(run: string, body: object): Promise<Nudge> {
    const { items } = await this.get<Page<ReviewView>>(`/v1/reviews?run=${run}`);
    assert.ok(items[0], `The run ${run} has no open review.`);
    return { post: `/v1/reviews/${items[0].id}/decision`, body };
  }

  ends(name: string, id: string, outcome: object, more: Partial<RecordedRun> = {}): void {
    this.runs.push({ name, namespace: this.namespace, id, outcome, nudges: [], ...more });
  }

  completes(name: string, id: string, output: unknown, ...nudges: Nudge[]): void {
    this.ends(name, id, { state: 'completed', output }, { nudges });
  }
}
