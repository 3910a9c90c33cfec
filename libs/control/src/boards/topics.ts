import type { Random } from '#clock';
import {
  didYouMean,
  type Listed,
  MASK,
  type Page,
  type PageQuery,
  quoted,
  Refusal,
  type RejectedMessage,
  type SubscriptionView,
  type TopicDraft,
  type TopicMessage,
  type TopicReceipt,
} from '#contracts';
import type { SubscriptionDefinition } from '#definitions';
import {
  backlogOf,
  type Command,
  listed,
  matchesTopic,
  messageId,
  type Policy,
  postsOn,
  shown,
  subscribersTo,
  type Topics as TopicsBoard,
} from '#engine';
import { type BoardAccess, headIn, pageOfPosts } from './board-access.js';
import { type ClientOptions, clientSending, type Sender } from './sender.js';

/** Publishes, and shows how far each subscription has read. Every method throws a refusal for what can't be done. */
export class Topics {
  constructor(
    private readonly boards: BoardAccess,
    private readonly random: Random,
  ) {}

  /** From the client's address. */
  publish(draft: TopicDraft, options: ClientOptions = {}): Promise<TopicReceipt> {
    return this.publishAs(clientSending(draft, options, this.random), draft);
  }

  async publishAs(
    { address: from, key, hops, sensitive, requestHash, actor, authority, trace }: Sender,
    { topic, body }: TopicDraft,
  ): Promise<TopicReceipt> {
    const id = messageId('topic', from, ...key);
    const command: Command = {
      type: 'publish',
      id,
      from,
      topic,
      body: this.boards.checkedBody(body),
      sensitive,
      hopsSeen: hops,
      authority,
      trace,
      requestHash,
    };
    return this.boards.topics(
      (board, { catalog }) => {
        const head = headIn(board, id);
        return { ...head, subscriptions: subscribersTo(catalog, head.topic) };
      },
      command,
      actor,
    );
  }

  /** What some subscription has yet to read, and the latest of the rest. Oldest first. */
  messages(query: PageQuery & { topic?: string } = {}): Promise<Page<Listed<TopicMessage>>> {
    const { topic: pattern = '#' } = query;
    return this.boards.topics((board) =>
      pageOfPosts(
        postsOn(board).filter(({ head }) => matchesTopic(pattern, head.topic)),
        query,
        listed,
      ),
    );
  }

  subscriptions(): Promise<SubscriptionView[]> {
    return this.boards.topics((board, { catalog }) =>
      [...catalog.Subscription.values()].map((one) => subscriptionView(board, one)),
    );
  }

  /** Passes over all up to this `seq`, as when a message keeps failing its reader. */
  markRead(name: string, through: number, actor?: string): Promise<SubscriptionView> {
    return this.about(name, subscriptionView, { type: 'move-cursors', cursors: { [name]: through } }, actor);
  }

  unread(name: string, query: PageQuery = {}): Promise<Page<Listed<TopicMessage>>> {
    return this.about(name, ({ lanes }) => pageOfPosts(lanes.get(name)?.unread ?? [], query, listed));
  }

  /** The latest messages that the subscription's workflow refused as its input. */
  rejected(name: string, query: PageQuery = {}): Promise<Page<RejectedMessage>> {
    return this.about(name, ({ rejections }) =>
      pageOfPosts(
        rejections.filter(({ lane }) => lane === name),
        query,
        (post) => ({
          seq: post.seq,
          ...shown(post),
          error: post.head.sensitive ? { code: post.error.code, message: MASK } : post.error,
        }),
      ),
    );
  }

  private about<View>(
    name: string,
    view: (board: TopicsBoard, subscription: SubscriptionDefinition) => View,
    command?: Command,
    actor?: string,
  ): Promise<View> {
    const ifKnown = (board: TopicsBoard, { catalog: { Subscription: known } }: Policy): View => {
      const subscription = known.get(name);
      if (subscription) return view(board, subscription);
      throw new Refusal(
        'not-found',
        `There is no subscription ${quoted(name)}.${didYouMean(name, known.keys())}`,
      );
    };
    return this.boards.topics(ifKnown, command, actor);
  }
}

function subscriptionView(
  { lanes }: TopicsBoard,
  { name, topic, agent, workflow }: SubscriptionDefinition,
): SubscriptionView {
  const lane = lanes.get(name);
  return { name, topic, agent, workflow, ...backlogOf(lane), rejected: lane?.rejected ?? 0 };
}
