import { type Limits, Payload, Refusal } from '#contracts';
import type { Command } from '../commands.js';
import { Desk } from '../engine.fixture.js';
import { mailboxLog } from '../logs.js';
import { boardMachine } from './board-machine.js';
import type { Letter } from './commands.js';
import { addressed, INBOX } from './mail.js';

const DEFINITIONS = `
- { kind: Agent, name: a, mailbox: true, advisor: d }
- { kind: Agent, name: b, mailbox: true, maxThreads: 2 }
- { kind: Workflow, name: w, steps: { one: { agent: c } } }
`;

/** Drives boards by hand. The agents a and b have mailboxes, c has none, and d is an advisor. */
export class BoardDesk extends Desk {
  /** What the boards have sent to runs. */
  readonly signals: any[] = [];
  private letters = 0;

  constructor(limits: Partial<Limits> = {}) {
    super(DEFINITIONS, limits);
  }

  /** Sends a command, and then all that it puts in the outbox, twice over. */
  deliver(command: Command, log: string) {
    const decision = this.send(command, log);
    for (const outgoing of this.sent(log)) {
      if (outgoing.command.type === 'signal') this.signals.push({ run: outgoing.log, ...outgoing.command });
      else for (let time = 0; time < 2; time++) this.send(outgoing.command, outgoing.log);
      for (let time = 0; time < 2; time++) this.deliver(outgoing.ifTaken, log);
    }
    return decision;
  }

  /** Answers the message's id, or the refusal. */
  mail(from: string, fields: Partial<Omit<Letter, 'body'>> & { body?: any }): any {
    const { act = 'inform', body = null } = fields;
    const id = fields.id ?? `m${++this.letters}`;
    const letter = { requiresReply: act === 'request', ...fields, id, from, act, body: Payload.of(body) };
    const answering = letter.inReplyTo && this.deliver({ type: 'answer-mail', letter }, mailboxLog(from));
    if (answering && answering.refusal) return answering.refusal;
    if (this.box(from).known.get(letter.inReplyTo)?.answer?.head.id === id) return id;
    const post = addressed(this.box(from), letter, this.limits);
    return post instanceof Refusal ? post : (this.send(post, mailboxLog(post.to)).refusal ?? id);
  }

  box(address: string) {
    return this.log(mailboxLog(address)).state;
  }

  unread(address: string): any[] {
    const posts = this.box(address).lanes.get(INBOX)?.unread ?? [];
    return posts.map(({ seq, head, body }: any) => ({ seq, ...head, body: body.value }));
  }

  readAll(address: string) {
    return this.send(
      { type: 'move-cursors', cursors: { [INBOX]: Number.MAX_SAFE_INTEGER } },
      mailboxLog(address),
    );
  }

  tick(log: string, afterMs = 0) {
    this.now += afterMs;
    return this.deliver({ type: 'tick' }, log);
  }

  /** Goes on from the board's snapshot alone. */
  restate(id: string) {
    const log = this.log(id);
    const event: any = { ...boardMachine.snapshot!(log.state), seq: log.state.seq + 1 };
    log.state = boardMachine.evolve(boardMachine.empty(id), event);
  }
}
