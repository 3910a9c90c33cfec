import { NAME, quoted, Refusal } from '#contracts';
import { type Commons, Space } from './space.js';

export const MAX_NAMESPACES = 1000;
/** No namespace can have this name. */
const FLEET = '_fleet';

/** The namespaces that a coordinator has met. One exists from the first definitions that are applied to it. */
export class Spaces {
  /** Holds the logs that belong to no namespace. */
  readonly fleet: Space;
  private readonly known = new Map<string, Space>();
  private refreshing: Promise<void> | undefined;
  /** Names that were asked about and don't exist, the latest only. Their loops find nothing and write nothing. */
  private readonly guessed = new Map<string, Space>();

  constructor(private readonly commons: Commons) {
    this.fleet = new Space(FLEET, commons);
  }

  get all(): Space[] {
    return [...this.known.values()];
  }

  /** Any well-formed name will do: a namespace that doesn't exist is an empty one. */
  get(name: string): Space {
    const space = this.known.get(name) ?? this.guessed.get(name);
    if (space) return space;
    if (!NAME.test(name)) {
      throw new Refusal(
        'invalid-request',
        `The namespace ${quoted(name)} must be lowercase letters, digits and hyphens.`,
      );
    }
    if (this.guessed.size >= MAX_NAMESPACES) {
      for (const [other, { loop }] of this.guessed) if (loop.isIdle) this.guessed.delete(other);
    }
    const guessed = new Space(name, this.commons);
    this.guessed.set(name, guessed);
    return guessed;
  }

  /** As of the last refresh. */
  exists(name: string): boolean {
    return this.known.has(name);
  }

  hear(name: string, notice: string): void {
    (name === FLEET ? this.fleet : this.get(name)).hear(notice);
  }

  refresh(): Promise<void> {
    return (this.refreshing ??= this.commons.surroundings.store
      .namespaces()
      .then((names) => names.forEach((name) => this.adopt(name)))
      .finally(() => (this.refreshing = undefined)));
  }

  async create(name: string): Promise<void> {
    await this.refresh();
    if (!this.known.has(name) && this.known.size >= MAX_NAMESPACES) {
      throw new Refusal('limit-exceeded', `There are ${MAX_NAMESPACES} namespaces, which is the limit.`);
    }
    await this.commons.surroundings.store.addNamespace(name);
    this.adopt(name);
  }

  private adopt(name: string): void {
    this.known.set(name, this.get(name));
    this.guessed.delete(name);
  }
}
