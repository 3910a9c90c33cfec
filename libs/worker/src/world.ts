import {
  believes,
  checkRequest,
  cutMessage,
  messageOf,
  Refusal,
  TaskError,
  type WorldModel,
  WorldModelShape,
} from '#contracts';
import type { AgentHandler } from './agent.js';

/** What the agent believes now. Throws if it can't say. */
export function currentWorldModel({ worldModel }: Pick<AgentHandler, 'worldModel'>): WorldModel | undefined {
  if (worldModel === undefined) return undefined;
  const model = checkRequest(
    WorldModelShape,
    typeof worldModel === 'function' ? worldModel() : worldModel,
    'The world model',
  );
  if (model instanceof Refusal) throw new TaskError(model.message, { retryable: false });
  // The agent may change its own object when it reloads.
  return { rules: model.rules, sources: model.sources && { ...model.sources } };
}

/** Has an agent reload, one call at a time. */
export class Reloader {
  /** Why the last reload failed, if it did. */
  error: string | undefined;
  private isReloading = false;

  constructor(private readonly agent: AgentHandler) {}

  /** Answers whether there is news for the coordinator. The same failure again is none, or the two would never rest. */
  async reload(wanted: WorldModel): Promise<boolean> {
    if (this.isReloading) return false;
    const before = this.error;
    this.isReloading = true;
    this.error = await this.attempt(wanted).then(
      () => undefined,
      (error: unknown) => cutMessage(messageOf(error)),
    );
    this.isReloading = false;
    return this.error === undefined || before === undefined;
  }

  private async attempt(wanted: WorldModel): Promise<void> {
    const { agent } = this;
    if (believes(currentWorldModel(agent), wanted)) return;
    if (!agent.onReload) throw new Error(`${agent.name} has no onReload.`);
    await agent.onReload(wanted);
    const model = currentWorldModel(agent);
    if (!believes(model, wanted))
      throw new Error(`After onReload, its world model is ${JSON.stringify(model ?? null)}.`);
  }
}
