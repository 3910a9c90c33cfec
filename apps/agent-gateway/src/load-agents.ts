import { stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { DEFAULT_LIMITS, type Limits } from '#contracts';
import type { Agent } from '#sdk';
import type { Environment } from '#service';
import { filesIn, isGatewayFile } from './folder.js';
import { isModule, isTestOrTypes, moduleAgents } from './modules/module-agents.js';

/**
 * The agents in a folder, or in one file: those that gateway files declare, and those that modules export. There
 * may be none. Throws an error that names the file if one is at fault, or if two agents share a name.
 */
export async function loadAgents(
  path: string,
  limits: Limits = DEFAULT_LIMITS,
  env: Environment = process.env,
): Promise<Agent[]> {
  const files = await findFiles(resolve(path));
  const gatewayFiles = files.filter(isGatewayFile);
  const hosted =
    gatewayFiles.length > 0
      ? await (await import('./hosts/gateway-files.js')).readGatewayFiles(gatewayFiles, limits, env)
      : [];
  const programs = new Set(hosted.flatMap(({ ownFiles }) => ownFiles));

  const byName = new Map(hosted.map(({ agent, file }) => [agent.name, { agent, file }]));
  for (const file of files.filter((one) => isModule(one) && !programs.has(one))) {
    for (const agent of await moduleAgents(file)) {
      const first = byName.get(agent.name);
      if (!first) byName.set(agent.name, { agent, file });
      // The very same agent may well be exported again, as by an index file.
      else if (first.agent !== agent) {
        const places = first.file === file ? `both in ${file}` : `in ${first.file} and in ${file}`;
        throw new Error(`Two agents are named "${agent.name}", ${places}.`);
      }
    }
  }
  return [...byName.values()].map(({ agent }) => agent);
}

async function findFiles(path: string): Promise<string[]> {
  const found = await stat(path).catch((error: unknown) => {
    const isMissing = (error as NodeJS.ErrnoException).code === 'ENOENT';
    throw isMissing ? new Error(`There is no file or folder at ${path}.`) : error;
  });
  if (found.isDirectory()) return (await filesIn(path)).filter((file) => !isTestOrTypes(file));
  if (isModule(path) || isGatewayFile(path)) return [path];
  throw new Error(
    `${path} is neither a module nor a gateway file: its name must end in .ts, .mts, .js, .mjs or .cjs, ` +
      'or be like gateway.yaml or tools.gateway.json.',
  );
}
