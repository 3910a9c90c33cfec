import { type Briefing, Payload, Refusal, type ThreadTurn } from '#contracts';
import {
  BOARD_BOUNDS,
  bodyBytes,
  fitting,
  type Gathered,
  handInOf,
  type Head,
  INBOX,
  type Lane,
  type Outgoing,
  type ToolUseLog,
  toolUseLog,
  unreadIn,
  withBody,
} from '#engine';
import type { BoardAccess } from './board-access.js';
import { type Cursors, handIn } from './hand-in.js';
import { Threads } from './threads.js';

export type Errand = Extract<Outgoing, { type: 'gather' | 'hand-in' | 'archive-threads' }>;

/** A task in line for a thread asks again after this long for each task ahead of it. */
const WAIT_PER_PLACE_MS = 50;

/** Does at the boards what runs ask for through their outbox. All of it is safe to do again. */
export class Errands {
  private readonly threads: Threads;

  constructor(private readonly boards: BoardAccess) {
    this.threads = new Threads(boards);
  }

  /** Answers how long to wait before trying again, or nothing once it is done. */
  async run(errand: Errand): Promise<number | undefined> {
    if (errand.type === 'gather') return this.gather(errand);
    if (errand.type === 'hand-in') return handIn(this.boards, errand).then(() => undefined);
    const results = await Promise.all(
      errand.threads.map(({ agent, thread }) => this.threads.archiveIfIdle(agent, thread)),
    );
    // One that is not found never had a turn.
    const isBusy = results.some((result) => result instanceof Refusal && result.code === 'thread-busy');
    return isBusy ? WAIT_PER_PLACE_MS : undefined;
  }

  private async gather({
    reader,
    request,
  }: Extract<Errand, { type: 'gather' }>): Promise<number | undefined> {
    const { run, node, agent, thread } = reader;
    const claim = thread === undefined ? { history: [] } : await this.threads.claim(reader, thread);
    if ('ahead' in claim) return claim.ahead * WAIT_PER_PLACE_MS;
    const result =
      claim instanceof Refusal ? { error: claim.failure } : await this.read(agent, claim.history);
    const isOver = await this.boards.loop.execute(
      run,
      { type: 'gathered', node, request, result },
      ({ log }) => !log.run || handInOf(log.run, node) !== undefined,
    );
    if (thread === undefined || !isOver) return undefined;
    // The step's hand-in, and its run's archiving, may have come and gone before the turn was claimed.
    await this.threads.endIfOver(agent, thread, { run, node });
    await this.threads.archiveAbandoned(agent);
    return undefined;
  }

  private async read(agent: string, history: ThreadTurn[]): Promise<Gathered['result']> {
    const [retrospective, mail, topics] = await Promise.all([
      this.boards.loop.execute(toolUseLog(agent), undefined, ({ log, policy }) =>
        policy.catalog.Agent.get(agent)?.retrospective ? (log.state as ToolUseLog).use.latest : undefined,
      ),
      this.boards.mailbox(agent, ({ lanes }, { catalog }) =>
        batchOf(lanes, catalog.Agent.get(agent)?.mailbox ? [INBOX] : []),
      ),
      this.boards.topics(({ lanes }, { catalog }) => {
        const own = [...catalog.Subscription.values()].filter((subscription) => subscription.agent === agent);
        return batchOf(
          lanes,
          own.map(({ name }) => name),
        );
      }),
    ]);
    const briefing: Briefing = {
      mail: mail?.messages,
      topics: topics?.messages,
      history: history.length > 0 ? history : undefined,
      retrospective,
    };
    const cursors: Cursors = {
      ...(mail && { mail: mail.cursors }),
      ...(topics && { topics: topics.cursors }),
    };
    return { briefing: Payload.fromText(JSON.stringify(briefing)), cursors };
  }
}

/** The oldest that these lanes have yet to read, and where that leaves their cursors. Undefined for none. */
function batchOf<H extends Head>(lanes: Map<string, Lane<H>>, names: string[]) {
  const posts = fitting(
    unreadIn(names.flatMap((name) => lanes.get(name) ?? [])),
    BOARD_BOUNDS.batch,
    bodyBytes,
  );
  const last = posts.at(-1);
  return (
    last && {
      messages: posts.map(withBody),
      cursors: Object.fromEntries(names.map((name) => [name, last.seq])),
    }
  );
}
