import type { Briefing } from '#contracts';
import { type Event, type RunEvent, THREADS_PREFIX } from '#engine';
import type { Scenario } from '../../scenario/scenario.js';
import type { World } from '../../world.js';
import { CORRECTION } from '../../scenario/quotes.js';
import type { Check } from '../ledger.js';
import { type Flaw, isSame } from '../patterns/rules.js';
import type { Trace } from '../trace.js';
import { agentAt, type TracedNode } from '../traced-node.js';
import type { BoardEvent } from './posts.js';

interface Thread {
  agent: string;
  name: string;
  isOpen: boolean;
  inLine: number;
  /** The tasks that have been given its history, in that order. */
  turns: { run: string; task: TracedNode }[];
}

/** A thread has one turn at a time, each of which sees those before it. An agent has only so many. */
export class ThreadCheck implements Check {
  private readonly threads = new Map<string, Thread>();

  constructor(
    private readonly world: World,
    private readonly scenario: Scenario,
  ) {}

  otherEvent(log: string, event: Event): void {
    const flaw =
      log.startsWith(THREADS_PREFIX) && this.flawOf(log.slice(THREADS_PREFIX.length), event as BoardEvent);
    if (flaw) this.world.fail('thread', `Event ${event.seq} of ${log} ${flaw}.`);
  }

  event({ id, nodes }: Trace, { type, node: path, data }: RunEvent): void {
    const task = nodes.get(path);
    const name = task?.opening?.thread;
    if (!task || name === undefined) return;
    const { turns } = this.thread(agentAt(task) ?? '', name);
    const fail = (flaw: string): void =>
      this.world.fail('thread', `"${path}" of ${id}, in the thread ${name}, ${flaw}.`);
    if (type === 'task-scheduled' && turns.at(-1)?.task !== task) fail('was sent without having the turn');
    if (type !== 'task-gathered') return;
    const earlier = turns.filter((turn) => turn.task !== task);
    const holder = earlier.find((turn) => !turn.task.end);
    if (holder) fail(`got the turn while a task of ${holder.run} had it`);
    // A task that was given the turn and closed before it heard so is in the history too: as a failure, or with a person's output.
    const { history = [] } = data.briefing.value as Briefing;
    const told = history
      .filter(({ error, output }) => !error && output !== CORRECTION)
      .map(({ run, output }) => [run, output]);
    const done = earlier
      .filter(({ task: { end } }) => !end?.error && end?.output !== CORRECTION)
      .map((turn) => [turn.run, turn.task.end?.output]);
    if (!isSame(told, done) || history.length < earlier.length)
      fail(`was given the history ${JSON.stringify(history)}`);
    if (earlier.length === turns.length) turns.push({ run: id, task });
    if (history.length > 0) this.world.count('outcome', 'thread followed up');
  }

  /** A thread of subtasks, which is named for its run, must not outlive that. */
  leftovers(): string[] {
    return [...this.threads.values()].flatMap(({ agent, name, isOpen, inLine }) =>
      inLine > 0 || (isOpen && name.includes(':'))
        ? `the thread ${name} of ${agent}, ${inLine > 0 ? 'busy' : 'open'}`
        : [],
    );
  }

  private flawOf(agent: string, { type, data }: BoardEvent): Flaw {
    if (!('lane' in data)) return undefined;
    const thread = this.thread(agent, data.lane);
    if (type === 'turn-claimed' && ++thread.inLine > 1) this.world.count('outcome', 'thread waited for');
    if (type === 'turn-ended') thread.inLine -= 1;
    if (type === 'lane-archived') {
      thread.isOpen = false;
      return thread.inLine > 0 && `archives ${data.lane}, which is busy`;
    }
    if (type !== 'lane-opened') return undefined;
    thread.isOpen = true;
    const { agents, limits } = this.scenario;
    const ceiling = agents.find(({ name }) => name === agent)?.ties.maxThreads ?? limits.maxThreads;
    const open = [...this.threads.values()].filter((one) => one.agent === agent && one.isOpen);
    return open.length > ceiling && `opens a thread past the ceiling of ${ceiling}`;
  }

  private thread(agent: string, name: string): Thread {
    const key = `${agent} ${name}`;
    const thread = this.threads.get(key) ?? { agent, name, isOpen: false, inLine: 0, turns: [] };
    this.threads.set(key, thread);
    return thread;
  }
}
