import { randomHex } from '#clock';
import {
  type EvidenceKey,
  type EvidenceSummary,
  type Page,
  type PageQuery,
  Payload,
  publicKeyOf,
  quoted,
  Refusal,
  type SealedEvidence,
  sealEvidence,
} from '#contracts';
import { EVIDENCE_KEY_LOG, type Freeze, type FreezeFile, freezeLog, INDEX, type SigningKey } from '#engine';
import type { Space } from '../commit/space.js';
import { changePolicy } from '../operations/change-policy.js';
import { pageOfIndex } from '../operations/paging.js';
import { Gathering } from './gathering.js';

const KEY_DIGITS = 64;

/** Seals the evidence of a namespace's freezes, and gives it out. */
export class EvidenceRoom {
  constructor(private readonly space: Space) {}

  /** Newest first: the freezes that stand, and those that have ended within the retention. */
  async list(query: PageQuery = {}): Promise<Page<EvidenceSummary>> {
    const { store } = this.space;
    const { items: logs, next } = await pageOfIndex(store, INDEX.freezes, 'descending', query);
    const summaries = logs.length > 0 ? await store.summaries(logs) : [];
    return {
      items: summaries.flatMap((text) => (text === undefined ? [] : (JSON.parse(text) as EvidenceSummary))),
      next,
    };
  }

  /** If the freeze has only just been imposed, this waits for the seal. */
  async get(id: string): Promise<SealedEvidence> {
    const missing = new Refusal(
      'not-found',
      `There is no evidence for a freeze ${quoted(id)}. A freeze is named by its number, which the list of evidence has.`,
    );
    if (!/^[1-9]\d{0,14}$/.test(id)) throw missing;
    const unsealed = (await this.space.policy()).unsealed.get(id);
    if (unsealed) await this.seal(unsealed);
    const { evidence } = await this.space.loop.execute(
      freezeLog(Number(id)),
      undefined,
      ({ log }) => log.state as FreezeFile,
    );
    if (!evidence) throw missing;
    return evidence.value as unknown as SealedEvidence;
  }

  /** The key that seals evidence now. */
  async key(): Promise<EvidenceKey> {
    const { name, commons } = this.space;
    if (commons.surroundings.evidenceKey === undefined && (await this.space.policy()).seq === 0)
      throw new Refusal('not-found', `Nothing has been applied to the namespace ${name}.`);
    const source = commons.surroundings.evidenceKey === undefined ? 'namespace' : 'setting';
    return { algorithm: 'Ed25519', publicKey: publicKeyOf(await this.privateKey()), source };
  }

  /** Safe to repeat, and to do side by side: the first seal stays. Until it is done, the policy's outbox asks for it. */
  async seal(freeze: Freeze): Promise<void> {
    if (!(await this.file(freeze))) {
      const sealed = sealEvidence(
        await new Gathering(this.space, freeze).evidence(),
        await this.privateKey(),
      );
      await this.file(freeze, Payload.fromText(JSON.stringify(sealed)));
    }
    await changePolicy(this.space, { type: 'freeze-sealed', id: freeze.id }, undefined);
  }

  /** Answers the evidence that the freeze's log then holds. */
  private file(freeze: Freeze, evidence?: Payload): Promise<Payload | undefined> {
    return this.space.loop.execute(
      freezeLog(freeze.id),
      { type: 'file-freeze', freeze, evidence },
      ({ log }) => (log.state as FreezeFile).evidence,
    );
  }

  private async privateKey(): Promise<string> {
    const { evidenceKey, random } = this.space.commons.surroundings;
    if (evidenceKey !== undefined) return evidenceKey;
    const offered = randomHex(random, KEY_DIGITS);
    return this.space.loop.execute(
      EVIDENCE_KEY_LOG,
      { type: 'offer-key', privateKey: offered },
      ({ log }) => (log.state as SigningKey).privateKey ?? offered,
    );
  }
}
