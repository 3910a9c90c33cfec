import { type Briefing, type Json, type MailReceipt, type TopicMessage } from '#contracts';
import { type BoardFact, type Event, MAILBOX_PREFIX, type RunEvent, TOPICS_LOG } from '#engine';
import type { Scenario } from '../../scenario/scenario.js';
import type { World } from '../../world.js';
import type { Check } from '../ledger.js';
import { isSame } from '../patterns/rules.js';
import type { Trace } from '../trace.js';
import { agentAt, eventsOf, fieldsOf, type TracedNode } from '../traced-node.js';

export type BoardEvent = Event<BoardFact>;

/** One message in one mailbox, or for one subscription. */
interface Copy {
  log: string;
  lane: string;
  seq: number;
  id: string;
  body: Json;
  /** Undefined where a workflow is started, or nobody reads. */
  reader: string | undefined;
  isRead: boolean;
  /** A task that completed was given it. */
  isHandled: boolean;
}

const patternOf = (log: string) => (log === TOPICS_LOG ? 'topic' : 'mail');

/** Each sender's key gives another. */
export const markOf = (body: Json | undefined): Json => fieldsOf(body).sent ?? body ?? null;

function messagesIn(briefing: Json | undefined): (MailReceipt | TopicMessage)[] {
  const { mail = [], topics = [] } = (briefing ?? {}) as Briefing;
  return [...mail, ...topics];
}

/** Mail and topics alike: a message is posted once, and stays unread until a task that was given it has completed. */
export class PostCheck implements Check {
  private readonly copies: Copy[] = [];
  private readonly ids = new Set<string>();
  private readonly marks = new Set<Json>();
  /** Of messages whose senders have been told that they are sent. */
  private readonly receipts = new Set<string>();
  private readonly unreadAtGathering = new WeakMap<TracedNode, { unread: Copy[]; read: Copy[] }>();

  constructor(
    private readonly world: World,
    private readonly scenario: Scenario,
  ) {}

  /** Call it when a sender is told that its message is sent. */
  confirmed(id: string): void {
    this.receipts.add(id);
  }

  has(body: Json | undefined): boolean {
    return this.marks.has(markOf(body));
  }

  otherEvent(log: string, event: Event): void {
    if (log !== TOPICS_LOG && !log.startsWith(MAILBOX_PREFIX)) return;
    const { type, data, seq } = event as BoardEvent;
    const fail = (flaw: string): void => this.world.fail(patternOf(log), `Event ${seq} of ${log} ${flaw}.`);
    if (type === 'request-closed') this.confirmed(data.head.id);
    if (type === 'posted') {
      const { id } = data.head;
      const body = data.body.value;
      if (this.ids.has(id) || (body !== null && this.has(body)))
        fail(`posts ${data.body.text} a second time`);
      this.ids.add(id);
      this.marks.add(markOf(body));
      for (const lane of data.lanes)
        this.copies.push({
          log,
          lane,
          seq,
          id,
          body,
          reader: this.readerOf(log, lane),
          isRead: false,
          isHandled: false,
        });
    }
    if (type !== 'cursor-moved') return;
    for (const copy of this.copies) {
      if (copy.log !== log || copy.lane !== data.lane || copy.seq > data.through) continue;
      if (copy.reader !== undefined && !copy.isHandled)
        fail(`counts ${copy.id} as read, and no task that was given it has completed`);
      copy.isRead = true;
    }
  }

  event(trace: Trace, event: RunEvent): void {
    const { id, nodes } = trace;
    const node = nodes.get(event.node);
    if (node && (event.type === 'step-closed' || event.type === 'run-closed') && event.data.output)
      this.completed(trace.isSettled(event.node) && node.step.kind === 'verify' ? undefined : readerIn(node));
    if (node?.step.kind !== 'task') return;
    const own = (): Copy[] => this.copies.filter(({ reader }) => reader === agentAt(node));
    if (event.type === 'task-called') this.confirmed(fieldsOf(event.data.result.value).id as string);
    if (event.type === 'task-gathering')
      this.unreadAtGathering.set(node, {
        unread: own().filter(({ isRead }) => !isRead),
        read: own().filter(({ isRead }) => isRead),
      });
    if (event.type === 'task-gathered') {
      const flaw = this.flawOfGathering(node, own(), event.data.briefing.value);
      if (flaw) this.world.fail('mail', `"${event.node}" of ${id} ${flaw}, at event ${event.seq}.`);
    }
  }

  unreadIn(log: string, lane: string): number {
    return this.copies.filter((copy) => copy.log === log && copy.lane === lane && !copy.isRead).length;
  }

  leftovers(): string[] {
    return [
      ...[...this.receipts]
        .filter((id) => !this.ids.has(id))
        .map((id) => `the message ${id}, sent and never posted`),
      ...this.copies
        .filter(({ isHandled, isRead }) => isHandled && !isRead)
        .map(({ id }) => `the message ${id}, handled and unread`),
    ];
  }

  private completed(task: TracedNode | undefined): void {
    if (!task) return;
    const given = messagesIn(eventsOf(task, 'task-gathered').at(-1)?.data.briefing.value);
    for (const copy of this.copies)
      copy.isHandled ||= copy.reader === agentAt(task) && given.some((message) => message.id === copy.id);
  }

  private flawOfGathering(node: TracedNode, own: Copy[], briefing: Json): string | undefined {
    const { unread = [], read = [] } = this.unreadAtGathering.get(node) ?? {};
    const given = messagesIn(briefing);
    const ids = new Set(given.map(({ id }) => id));
    if (ids.size < given.length) return 'was given a message twice';
    const stray = given.find(
      ({ id, ...rest }) =>
        !own.some((copy) => copy.id === id && 'body' in rest && isSame(copy.body, rest.body)),
    );
    if (stray) return `was given ${stray.id}, which was not sent so to its agent`;
    const again = read.find(({ id }) => ids.has(id));
    if (again) return `was given ${again.id}, which had been read`;
    const lost = unread.find(({ id, isRead }) => !isRead && !ids.has(id));
    return lost && `was not given ${lost.id}, which is unread`;
  }

  private readerOf(log: string, lane: string): string | undefined {
    if (log !== TOPICS_LOG) return log.slice(MAILBOX_PREFIX.length);
    return this.scenario.team?.subscriptions.find(({ name }) => name === lane)?.agent;
  }
}

/** The task whose mail is dealt with once this step completes. An author's is not until its work has passed. */
function readerIn(node: TracedNode): TracedNode | undefined {
  if (node.step.kind === 'verify') return node.children.findLast(({ key }) => key.startsWith('work-'));
  return node.parent?.step.kind === 'verify' ? undefined : node;
}
