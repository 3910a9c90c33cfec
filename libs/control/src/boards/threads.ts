import { Refusal, type ThreadSummary, type ThreadTurn, type ThreadView } from '#contracts';
import {
  type Board,
  type Command,
  handInOf,
  historyOf,
  isArchived,
  type Lane,
  noSuchThread,
  placeInLine,
  type Reader,
  shownTurn,
  threadsLog,
  threadSummary,
  type Turnholder,
  unknownAgent,
} from '#engine';
import type { BoardAccess } from './board-access.js';
import { handIn } from './hand-in.js';

/** The thread's history if the reader has the turn, and otherwise how many are ahead of it. */
export type Claim = { history: ThreadTurn[] } | { ahead: number } | Refusal;

/** The run that a thread of subtasks belongs to. */
const ownerOf = (thread: string): string | undefined => /^([0-9a-f]{24}):/.exec(thread)?.[1];

/**
 * Agents' threads. Hand-ins and archivings come through the outbox, so they can be late. Hence nothing is
 * refused or kept waiting on their account before the run itself has been looked at.
 */
export class Threads {
  constructor(private readonly boards: BoardAccess) {}

  /** By name. */
  async list(agent: string): Promise<ThreadSummary[]> {
    await this.checkAgent(agent);
    return this.boards.threads(agent, ({ lanes }) =>
      [...lanes.values()]
        .map((lane) => threadSummary(agent, lane))
        .sort((a, b) => (a.name < b.name ? -1 : 1)),
    );
  }

  async get(agent: string, thread: string): Promise<ThreadView> {
    await this.checkAgent(agent);
    return this.boards.threads(agent, (board) => {
      const lane = board.lanes.get(thread);
      if (!lane) throw noSuchThread(board, thread);
      return { ...threadSummary(agent, lane), history: historyOf(lane).map(shownTurn) };
    });
  }

  /** Safe to repeat. Throws `thread-busy` while a task has the turn. */
  async archive(agent: string, thread: string, actor?: string): Promise<ThreadSummary> {
    await this.checkAgent(agent);
    const archived = await this.archiveIfIdle(agent, thread, actor);
    if (archived instanceof Refusal) throw archived;
    return archived;
  }

  async archiveIfIdle(agent: string, thread: string, actor?: string): Promise<ThreadSummary | Refusal> {
    for (;;) {
      const { result, holder } = await this.execute(
        agent,
        { type: 'archive-thread', thread },
        (lane) => threadSummary(agent, lane),
        actor,
      );
      if (!holder || !(result instanceof Refusal) || !(await this.endIfOver(agent, thread, holder)))
        return result;
    }
  }

  async claim({ run, node, agent }: Reader, thread: string): Promise<Claim> {
    const reader = { run, node };
    const standing = (lane: Lane): Claim => {
      const place = placeInLine(lane, reader);
      return place === 0 ? { history: historyOf(lane) } : { ahead: place === -1 ? lane.line.length : place };
    };
    for (;;) {
      const { result, holder } = await this.execute(agent, { type: 'claim-turn', thread, reader }, standing);
      if ('history' in result) return result;
      const hasMoved = holder
        ? await this.endIfOver(agent, thread, holder)
        : await this.archiveAbandoned(agent);
      if (!hasMoved) return result;
    }
  }

  /** Archives the open threads of subtasks whose runs have closed. Answers whether there were any. */
  async archiveAbandoned(agent: string): Promise<boolean> {
    const open = await this.boards.threads(agent, ({ lanes }) =>
      [...lanes.values()].filter((lane) => !isArchived(lane)).map(({ name }) => name),
    );
    const archive = async (thread: string): Promise<boolean> => {
      const owner = ownerOf(thread);
      if (owner === undefined) return false;
      const isOpen = await this.boards.loop.execute(
        owner,
        undefined,
        ({ log: { run } }) => run && !run.closed,
      );
      return !isOpen && !((await this.archiveIfIdle(agent, thread)) instanceof Refusal);
    };
    return (await Promise.all(open.map(archive))).includes(true);
  }

  /** Hands in for a reader whose step has closed, or whose run is gone. Answers whether that was so. */
  async endIfOver(agent: string, thread: string, reader: Turnholder): Promise<boolean> {
    const handing = await this.boards.loop.execute(reader.run, undefined, ({ log: { run } }) =>
      run ? handInOf(run, reader.node) : 'gone',
    );
    if (!handing) return false;
    if (handing !== 'gone') await handIn(this.boards, handing);
    // Even after a hand-in, which is for another thread if an idempotency key has given the run's id again.
    await this.boards.tell(threadsLog(agent), { type: 'end-turn', thread, reader });
    return true;
  }

  private execute<View>(
    agent: string,
    command: Extract<Command, { type: 'claim-turn' | 'archive-thread' }>,
    view: (lane: Lane) => View,
    actor?: string,
  ): Promise<{ result: View | Refusal; holder: Turnholder | undefined }> {
    return this.boards.loop.execute(
      threadsLog(agent),
      command,
      ({ log, refusal }) => {
        const board = log.state as Board;
        const lane = board.lanes.get(command.thread);
        return {
          result: refusal ?? (lane ? view(lane) : noSuchThread(board, command.thread)),
          holder: lane?.line[0],
        };
      },
      actor,
    );
  }

  private async checkAgent(agent: string): Promise<void> {
    const { catalog } = await this.boards.policy();
    if (!catalog.Agent.has(agent)) throw unknownAgent(catalog, agent);
  }
}
