import type { AgentToolUse, Page, PageQuery } from '#contracts';
import { type ToolUseLog, toolUseLog, unknownAgent } from '#engine';
import type { Space } from '../commit/space.js';
import { pageSize } from '../operations/paging.js';

/** The sums of the agents that have called a tool, by name. A page can be empty and still have a `next`. */
export async function toolUseOf(
  space: Space,
  query: PageQuery & { agent?: string },
): Promise<Page<AgentToolUse>> {
  const { agent, after = '' } = query;
  const { catalog } = await space.policy();
  if (agent !== undefined && !catalog.Agent.has(agent)) throw unknownAgent(catalog, agent);
  const rest = (agent === undefined ? [...catalog.Agent.keys()] : [agent])
    .filter((name) => name > after)
    .sort();
  const names = rest.slice(0, pageSize(query));
  const uses = await Promise.all(
    names.map((name) =>
      space.loop.execute(toolUseLog(name), undefined, ({ log }) => (log.state as ToolUseLog).use),
    ),
  );
  return {
    items: uses.filter(({ turns }) => turns > 0),
    next: rest.length > names.length ? (names.at(-1) ?? null) : null,
  };
}
