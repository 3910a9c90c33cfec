import type { GatewaySettings } from '#agent-gateway';
import type { Bus } from '#bus';
import type { Logger } from '#contracts';
import type { Agent } from '#sdk';
import { type AgentHandler, WorkerGroup } from '#worker';

export interface Hosting {
  settings: GatewaySettings;
  /** In place of connections to the settings' URLs. */
  connect?: () => Promise<Bus>;
  logger: Logger;
}

interface Post {
  /** The latest code. */
  current: { agent: Agent };
  workers: WorkerGroup;
}

const READY_LIMIT_MS = 30_000;

/** What a worker settles as it starts. */
const termsOf = ({ concurrency, build, onDisconnect, ...agent }: Agent): string =>
  JSON.stringify([concurrency, build, onDisconnect, 'onReload' in agent, agent.worldModel === undefined]);

/**
 * The gateway of `muster dev`, whose agents can be replaced. A task keeps the code that it began with. Each agent has
 * a worker of its own, so that when one must start anew, the tasks of the others are left alone.
 */
export class LiveAgents {
  private readonly posts = new Map<string, Post>();
  private isStopped = false;

  constructor(private readonly hosting: Hosting) {}

  /** Resolves once these are served, and no others. They must have been applied. */
  async serve(agents: Agent[]): Promise<void> {
    const wanted = new Map(agents.map((agent) => [agent.name, agent]));
    const names = new Set([...this.posts.keys(), ...wanted.keys()]);
    await Promise.all([...names].map((name) => this.replace(name, wanted.get(name))));
    await Promise.all([...this.posts.values()].map(({ workers }) => workers.ready(READY_LIMIT_MS)));
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    const { shutdownGraceMs } = this.hosting.settings;
    await Promise.all([...this.posts.values()].map(({ workers }) => workers.stop(shutdownGraceMs)));
  }

  private async replace(name: string, agent: Agent | undefined): Promise<void> {
    const { settings, connect, logger } = this.hosting;
    const post = this.posts.get(name);
    if (post && agent && termsOf(post.current.agent) === termsOf(agent)) {
      post.current.agent = agent;
      return;
    }
    await post?.workers.stop(settings.shutdownGraceMs);
    this.posts.delete(name);
    if (!agent || this.isStopped) return;
    const current = { agent };
    const agents = [standInFor(current)];
    const workers = await WorkerGroup.connect('gateway', {
      settings,
      agents,
      bus: await connect?.(),
      logger,
    });
    this.posts.set(name, { current, workers });
    workers.start();
  }
}

function standInFor(current: Post['current']): AgentHandler {
  const { agent } = current;
  const believed = () => {
    const { worldModel = {} } = current.agent;
    return typeof worldModel === 'function' ? worldModel.call(current.agent) : worldModel;
  };
  return {
    ...agent,
    worldModel: agent.worldModel && believed,
    onReload: agent.onReload && ((wanted) => current.agent.onReload?.(wanted)),
    run: (input, task) => current.agent.run(input, task),
  };
}
