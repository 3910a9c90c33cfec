import { type Clock, sleep } from '#clock';
import { didYouMean, type Json, quoted, TaskError } from '#contracts';
import type { Agent, Task } from '#sdk';
import type { AgentHandler } from '#worker';
import { asJson, durationMsOf } from './checked.js';

export interface FakeTools {
  /** Spends this long, such as `45s`, in skipped time. It ends early if the task's signal aborts. */
  take: (duration: string) => Promise<void>;
}

/** Stands in for an agent's `run`. Annotate `input` with the type that you expect. */
export type Fake = { run(input: unknown, task: Task, tools: FakeTools): unknown }['run'];

/** One call of a handler. */
export interface Call {
  agent: string;
  input: Json;
  run: string;
  step: string;
  attempt: number;
  /** By the fleet's clock. */
  at: Date;
}

const FAKE_CONCURRENCY = 1000;

/** The handlers of a test, and what each is doing. */
export class Cast {
  readonly calls: Call[] = [];
  /** With how many `take`s each awaits. */
  private readonly running = new Map<Task, number>();
  private readonly takes = new Set<{ endMs: number }>();

  constructor(
    private readonly clock: Clock,
    private readonly equip: (task: Task) => Task,
  ) {}

  /** Whether a handler is at work that takes real time. */
  get isWorking(): boolean {
    return [...this.running.values()].includes(0);
  }

  get runningCount(): number {
    return this.running.size;
  }

  get nextWakeMs(): number {
    return [...this.takes].reduce((soonest, { endMs }) => Math.min(soonest, endMs), Infinity);
  }

  /** An agent with neither code nor a fake fails at once, where it would otherwise wait out its TTL. */
  handlerFor(name: string, agent: Agent | undefined, fake: Fake | undefined): AgentHandler {
    const act: Fake = fake ?? (agent ? (input, task) => agent.run(input, task) : () => unplayed(name));
    const concurrency = agent && !fake ? agent.concurrency : FAKE_CONCURRENCY;
    return {
      ...agent,
      name,
      concurrency,
      run: (input, task) => this.perform(name, act, input, this.equip(task)),
    };
  }

  callsTo(agent: string, known: string[]): Call[] {
    if (!known.includes(agent))
      throw new TypeError(`There is no agent ${quoted(agent)}.${didYouMean(agent, known)}`);
    return this.calls.filter((call) => call.agent === agent);
  }

  private async perform(agent: string, act: Fake, input: unknown, task: Task): Promise<unknown> {
    const { run, stepName: step, attempt } = task;
    this.calls.push({ agent, input: asJson(input), run, step, attempt, at: new Date(this.clock.now()) });
    const leave = (): void => void this.running.delete(task);
    this.running.set(task, 0);
    // The handler of a suspended task never returns.
    task.signal.addEventListener('abort', leave);
    try {
      return await act(input, task, { take: (duration) => this.take(task, durationMsOf(duration)) });
    } finally {
      leave();
    }
  }

  private async take(task: Task, durationMs: number): Promise<void> {
    const count = (change: number): void => {
      const takes = this.running.get(task);
      if (takes !== undefined) this.running.set(task, takes + change);
    };
    const take = { endMs: this.clock.now() + durationMs };
    this.takes.add(take);
    count(1);
    await sleep(this.clock, durationMs, task.signal);
    this.takes.delete(take);
    count(-1);
  }
}

function unplayed(name: string): never {
  const message = `The test has no handler for the agent "${name}". Add it to agents or to fakes.`;
  throw new TaskError(message, { code: 'no-handler', retryable: false });
}
