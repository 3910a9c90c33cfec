import type { Spaces } from '../commit/spaces.js';
import { ActionLog } from './action-log.js';
import { ApiTokens } from './api-tokens.js';
import { DenialNotes } from './denial-notes.js';
import { StreamTokens } from './stream-tokens.js';

/** What is kept about callers for the whole fleet. */
export class FleetAccess {
  readonly tokens: ApiTokens;
  readonly streamTokens: StreamTokens;
  /** Of what belongs to no one namespace. */
  readonly actions: ActionLog;
  readonly denials: DenialNotes;

  constructor(private readonly spaces: Spaces) {
    const { fleet } = spaces;
    this.tokens = new ApiTokens(fleet);
    this.streamTokens = new StreamTokens(spaces, this.tokens);
    this.actions = new ActionLog(fleet);
    this.denials = new DenialNotes(spaces, fleet.commons.surroundings);
  }

  async hasNamespace(name: string): Promise<boolean> {
    if (!this.spaces.exists(name)) await this.spaces.refresh();
    return this.spaces.exists(name);
  }
}
