import { type Json, type Limits, type Page, type PageQuery, Payload, Refusal } from '#contracts';
import {
  type Board,
  bodyBytes,
  type Command,
  fitting,
  type Head,
  type Mailbox,
  mailboxLog,
  type Policy,
  POLICY_LOG,
  type Post,
  threadsLog,
  type Topics,
  TOPICS_LOG,
} from '#engine';
import type { CommitLoop } from '../commit/commit-loop.js';
import type { Settled } from '../commit/job.js';
import { pageSize, seqAt } from '../operations/paging.js';

const MAX_PAGE_BYTES = 4 * 1024 * 1024;

/** It must take what it needs at once, as the board changes in place. */
type Viewer<B, View> = (board: B, policy: Policy) => View;

/** One namespace's boards, as its commit loop has them. A command's refusal is thrown. */
export class BoardAccess {
  constructor(
    readonly loop: CommitLoop,
    readonly limits: Limits,
  ) {}

  mailbox<View>(
    address: string,
    view: Viewer<Mailbox, View>,
    command?: Command,
    actor?: string,
  ): Promise<View> {
    return this.execute(
      mailboxLog(address),
      (board, policy) => view(board as Mailbox, policy),
      command,
      actor,
    );
  }

  topics<View>(view: Viewer<Topics, View>, command?: Command, actor?: string): Promise<View> {
    return this.execute(TOPICS_LOG, (board, policy) => view(board as Topics, policy), command, actor);
  }

  threads<View>(agent: string, view: Viewer<Board, View>): Promise<View> {
    return this.execute(threadsLog(agent), view);
  }

  policy(): Promise<Policy> {
    return this.loop.execute(POLICY_LOG, undefined, ({ policy }) => policy);
  }

  tell(log: string, command: Command): Promise<void> {
    return this.execute(log, () => undefined, command);
  }

  /** Throws a refusal. */
  checkedBody(body: Json = null): Payload {
    return Payload.checked(body, 'body', {
      ...this.limits,
      maxPayloadBytes: this.limits.maxMailBytes,
    });
  }

  private execute<View>(
    log: string,
    view: Viewer<Board, View>,
    command?: Command,
    actor?: string,
  ): Promise<View> {
    const answer = ({ log: { state }, policy, refusal }: Settled): View => {
      if (refusal) throw inWordsForMessages(refusal);
      return view(state as Board, policy);
    };
    return this.loop.execute(log, command, answer, actor);
  }
}

/** Of a message that has just been taken. */
export function headIn<H extends Head>({ known, log }: Board<H>, id: string): H {
  const head = known.get(id)?.head;
  if (!head) throw new Error(`The log ${log} has no message ${id}.`);
  return head;
}

/** The door knows only of runs. Its refusals are those that name the stalest. */
const inWordsForMessages = (refusal: Refusal): Refusal =>
  refusal.details.stalest
    ? new Refusal(refusal.code, refusal.message.replace(/^The run /, 'The message '), refusal.details)
    : refusal;

/** Oldest first, and bounded in bytes too. The cursor is a `seq`. */
export function pageOfPosts<P extends Post, Item>(
  posts: readonly P[],
  query: PageQuery,
  view: (post: P) => Item,
): Page<Item> {
  const afterSeq = seqAt(query.after ?? '0');
  const rest = posts.filter(({ seq }) => seq > afterSeq);
  const page = fitting(rest, { count: pageSize(query), bytes: MAX_PAGE_BYTES }, bodyBytes);
  return { items: page.map(view), next: page.length < rest.length ? String(page.at(-1)?.seq) : null };
}
