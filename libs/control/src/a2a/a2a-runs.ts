import { type Identity, Refusal, type RunState, type RunSummary, sha256 } from '#contracts';
import { INDEX, type PushTarget, pushTargetsOf, reviewAddressedBy } from '#engine';
import type { IndexEntry } from '#store';
import type { Space } from '../commit/space.js';
import { cursorAt, entryAt, MAX_PAGE_SIZE } from '../operations/paging.js';
import type { Runs } from '../operations/runs.js';

/** For one page, and for its total. */
const MAX_SCANNED = 10_000;

export interface A2aFilter {
  submitter?: string | undefined;
  contextId?: string | undefined;
  state?: RunState | undefined;
  changedFromMs?: number | undefined;
}

export type PushDraft = Omit<PushTarget, 'owner' | 'ownerToken'>;

/** What A2A needs of runs beyond the rest of the API. All of it is kept in the runs' own logs. */
export class A2aRuns {
  constructor(
    private readonly space: Space,
    private readonly runs: Runs,
  ) {}

  /** Runs that came by A2A, the latest to change its state first. */
  async list(
    filter: A2aFilter,
    size: number,
    cursor?: string,
  ): Promise<{ items: { id: string; cursor: string }[]; next: string | undefined; total: number }> {
    const isFiltered = Object.values(filter).some((part) => part !== undefined);
    const [{ found, reached }, total] = await Promise.all([
      this.search(filter, size + 1, entryAt(cursor)),
      isFiltered
        ? this.search(filter, Infinity).then((all) => all.found.length)
        : this.space.store.count(INDEX.a2a),
    ]);
    const last = found.length > size ? found[size - 1] : reached;
    const items = found.slice(0, size).map((entry) => ({ id: entry.member, cursor: cursorAt(entry) }));
    return { items, next: last && cursorAt(last), total };
  }

  /** Throws a refusal unless notifications may go there. */
  checkPushUrl(url: string): URL {
    const parsed = URL.canParse(url) ? new URL(url) : undefined;
    const objection = parsed && this.space.commons.pushes.allowList.objectionTo(parsed);
    if (parsed && !objection) return parsed;
    throw new Refusal(
      'invalid-request',
      `The push notification config's url is refused: ${objection ?? 'it is no URL.'}`,
    );
  }

  async registerPush(id: string, draft: PushDraft, { name, tokenId, expiresAt }: Identity): Promise<void> {
    const { origin } = this.checkPushUrl(draft.url);
    const target = {
      ...draft,
      owner: name,
      ownerToken: tokenId === undefined ? undefined : { id: tokenId, expiresAt },
    };
    await this.runs.execute(id, { type: 'register-push', target, origin }, name, () => undefined);
  }

  pushTargets(id: string, owner: string): Promise<ReturnType<typeof pushTargetsOf>> {
    return this.runs.read(id, (run) => pushTargetsOf(run).filter((target) => target.owner === owner));
  }

  /** Safe to repeat. */
  async removePush(id: string, targetId: string, owner: string): Promise<void> {
    const target = (await this.pushTargets(id, owner)).find((one) => one.id === targetId);
    if (!target) return;
    const command = { type: 'remove-push', registration: target.seq, code: 'withdrawn' } as const;
    await this.runs.execute(id, command, owner, () => undefined);
  }

  /** The review that the actor's message with this key is tied to. If it is tied to none yet, it is to `review`. */
  addressAnswer(id: string, key: string, actor: string, review?: string): Promise<string | undefined> {
    const hash = sha256(JSON.stringify([actor, key]));
    const command = review === undefined ? undefined : ({ type: 'address-answer', hash, review } as const);
    return this.runs.execute(id, command, actor, (run) => reviewAddressedBy(run, hash));
  }

  /** `reached` is where it gave up, if it did. */
  private async search(
    filter: A2aFilter,
    wanted: number,
    start?: IndexEntry,
  ): Promise<{ found: IndexEntry[]; reached?: IndexEntry | undefined }> {
    const { store } = this.space;
    const found: IndexEntry[] = [];
    let after = start;
    for (
      let scanned = 0, limit = Math.min(wanted, MAX_PAGE_SIZE);
      scanned < MAX_SCANNED;
      limit = MAX_PAGE_SIZE
    ) {
      const range = await store.range(INDEX.a2a, { order: 'descending', limit, after });
      const entries = range.filter(({ score }) => score >= (filter.changedFromMs ?? 0));
      const summaries = entries.length > 0 ? await store.summaries(entries.map(({ member }) => member)) : [];
      found.push(...entries.filter((_entry, at) => matches(summaries[at], filter)));
      if (entries.length < limit || found.length >= wanted) return { found };
      after = entries.at(-1);
      scanned += limit;
    }
    return { found, reached: after };
  }
}

function matches(summary: string | undefined, filter: A2aFilter): boolean {
  if (summary === undefined) return false;
  const { state, a2a } = JSON.parse(summary) as RunSummary;
  const facts = { state, ...a2a };
  return (['state', 'contextId', 'submitter'] as const).every(
    (key) => (filter[key] ?? facts[key]) === facts[key],
  );
}
