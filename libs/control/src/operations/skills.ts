import { allows, hasRole, type Identity, type Json, type Principal, type Skill } from '#contracts';
import { type Catalog, contractFor } from '#definitions';
import { refusalToStart } from '#engine';
import type { Space } from '../commit/space.js';

/** Stands before an agent's name where a workflow has the same. */
const AGENT_PREFIX = 'agent:';

export type { Skill };

/** What a namespace offers to start. */
export class Skills {
  constructor(private readonly space: Space) {}

  /** Those that this caller may start, by id. */
  async offeredTo(identity: Identity, principal: Principal): Promise<Skill[]> {
    if (!hasRole(identity, 'submitter')) return [];
    const { catalog } = await this.space.policy();
    const workflows = [...catalog.Workflow.values()]
      .filter((workflow) => allows(identity.workflows, workflow.name) && !refusalToStart(workflow, principal))
      .map(({ name }) => workflowSkill(catalog, name));
    const agents = [...catalog.Agent.keys()]
      .filter((name) => allows(identity.agents, name))
      .map((name) => agentSkill(catalog, name));
    return [...workflows, ...agents].sort((a, b) => (a.id < b.id ? -1 : 1));
  }

  /** All of them, with no more than their definitions say. */
  async agents(): Promise<{ name: string; description?: string; input?: Json; mailbox?: boolean }[]> {
    const { catalog } = await this.space.policy();
    return [...catalog.Agent.values()].map(({ name, description, mailbox }) => ({
      name,
      description,
      input: contractFor(catalog, name)?.input,
      mailbox,
    }));
  }

  /** Whoever may start it. */
  async find(id: string): Promise<Skill | undefined> {
    const { catalog } = await this.space.policy();
    if (catalog.Workflow.has(id)) return workflowSkill(catalog, id);
    const agent = id.startsWith(AGENT_PREFIX) ? id.slice(AGENT_PREFIX.length) : id;
    return catalog.Agent.has(agent) ? agentSkill(catalog, agent) : undefined;
  }
}

function workflowSkill({ Workflow }: Catalog, workflow: string): Skill {
  const { description, input } = Workflow.get(workflow) ?? {};
  return { id: workflow, target: { workflow }, description, input };
}

const agentSkill = (catalog: Catalog, agent: string): Skill => ({
  id: catalog.Workflow.has(agent) ? AGENT_PREFIX + agent : agent,
  target: { agent },
  description: catalog.Agent.get(agent)?.description,
  input: contractFor(catalog, agent)?.input,
});
