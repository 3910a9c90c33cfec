import {
  type ApplyResult,
  type ContractView,
  type DefinitionSummary,
  Refusal,
  type ScheduleView,
} from '#contracts';
import {
  contractViews,
  type Definition,
  definitionsOf,
  inspectDefinitions,
  parseDefinitions,
} from '#definitions';
import { changeBy, type CommandOf, type Schedule, scheduleLog, scheduleView, TOPICS_LOG } from '#engine';
import type { Space } from '../commit/space.js';
import type { Spaces } from '../commit/spaces.js';
import { changePolicy } from './change-policy.js';

const QUEUES_DECLARED_TOGETHER = 16;

/** A namespace's agents, workflows, schedules and the rest. */
export class Definitions {
  constructor(
    private readonly space: Space,
    private readonly spaces: Spaces,
  ) {}

  /** All or nothing, and safe to repeat. Queues are declared first, so no agent is ever known without one. */
  async apply(sources: { file?: string; text: string }[], actor?: string): Promise<ApplyResult> {
    const { name, commons } = this.space;
    const parsed = parseDefinitions(sources, commons.surroundings.limits);
    if (parsed instanceof Refusal) throw parsed;
    const { catalog } = await this.space.policy();
    const circumstances = {
      nowMs: commons.surroundings.clock.now(),
      hasEncryptionKey: commons.surroundings.keys.isSet,
    };
    const inspection = inspectDefinitions(parsed, catalog, name, circumstances);
    if (inspection instanceof Refusal) throw inspection;
    const { definitions, warnings } = inspection;
    for (const definition of definitions) {
      const refusal = definition.kind === 'Webhook' ? commons.webhooks.check(definition) : undefined;
      if (refusal) throw refusal;
    }
    await this.declareQueues(definitions);
    await this.spaces.create(name);
    await changePolicy(this.space, { type: 'apply', parsed }, actor);
    if (definitions.some(({ kind }) => kind === 'Subscription')) await this.syncSubscriptions();
    const items = definitions.map((one) => ({
      kind: one.kind,
      name: one.name,
      change: changeBy(catalog, one),
    }));
    return { items, warnings };
  }

  async contracts(): Promise<ContractView[]> {
    return contractViews((await this.space.policy()).catalog);
  }

  async list(): Promise<DefinitionSummary[]> {
    const { catalog } = await this.space.policy();
    return definitionsOf(catalog).map((one) => ({
      kind: one.kind,
      name: one.name,
      description: 'description' in one ? one.description : undefined,
    }));
  }

  /** Only the kinds that act by their mere presence can be removed. */
  async remove(kind: CommandOf<'remove'>['kind'], name: string, actor?: string): Promise<void> {
    await changePolicy(this.space, { type: 'remove', kind, name }, actor);
    if (kind === 'Subscription') await this.syncSubscriptions();
  }

  async schedules(): Promise<ScheduleView[]> {
    const { catalog } = await this.space.policy();
    return Promise.all(
      [...catalog.Schedule.values()].map((definition) =>
        this.space.loop.execute(scheduleLog(definition.name), { type: 'sync-schedule' }, ({ log }) =>
          scheduleView(definition, log.state as Schedule),
        ),
      ),
    );
  }

  /** The topics follow the policy at their next decision in any case. This makes that now. */
  private syncSubscriptions(): Promise<void> {
    return this.space.loop.execute(TOPICS_LOG, { type: 'sync-subscriptions' }, () => undefined);
  }

  private async declareQueues(definitions: Definition[]): Promise<void> {
    const { bus, clock } = this.space.commons.surroundings;
    const agents = definitions.filter(({ kind }) => kind === 'Agent');
    const declare = async ({ name: agent }: Definition): Promise<void> => {
      const { wasMissing } = await bus.declareAgent(this.space.name, agent);
      if (wasMissing) await this.space.store.resendUnbegun(agent, clock.now(), 0, Number.MAX_SAFE_INTEGER);
    };
    while (agents.length > 0) await Promise.all(agents.splice(0, QUEUES_DECLARED_TOGETHER).map(declare));
  }
}
