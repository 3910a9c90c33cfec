import { readFile, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { type Limits, messageOf } from '#contracts';
import {
  decodeText,
  type Field,
  HOST_KINDS,
  type HostKind,
  type Keys,
  map,
  read,
  readDocuments,
  reportKind,
  type Source,
} from '#definitions';
import { type Agent, defineAgent } from '#sdk';
import type { Environment } from '#service';
import { withBlobAddress } from './describe-task.js';
import type { Host, Site } from './host.js';
import { Variables } from './variables.js';

/** A new kind of host is one more entry. Each is imported only if some document is of its kind. */
const HOSTS: Record<HostKind, () => Promise<{ host: Host }>> = {
  Command: () => import('./command/command-host.js'),
  Grpc: () => import('./grpc/grpc-host.js'),
  Http: () => import('./http/http-host.js'),
  McpTool: () => import('./mcp/mcp-host.js'),
  A2a: () => import('./a2a/a2a-host.js'),
  Model: () => import('./model/model-host.js'),
};

const MAX_CONCURRENCY = 10_000;
const build = read.matching(/^\P{Cc}{1,255}$/u, 'text of 1 to 255 characters, such as "1.4"');

export interface HostedAgent {
  agent: Agent;
  /** Where it is declared. */
  file: string;
  ownFiles: string[];
}

type Declared = ReturnType<typeof readAgent> & { file: string };

/** The agents that these files declare. Throws a refusal that lists the mistakes, each with its file and line. */
export async function readGatewayFiles(
  files: string[],
  limits: Limits,
  env: Environment,
): Promise<HostedAgent[]> {
  const sources: Source[] = [];
  for (const file of files) sources.push({ file, text: await readText(file, limits) });
  const hosts = await importHosts(sources, limits);

  const byName = new Map<string, Declared>();
  const refusal = readDocuments(sources, limits, (document) => {
    const host = hosts.get(kindOf(document));
    if (!host) {
      reportStranger(document);
      return;
    }
    const { file = '' } = document.reading.source;
    const site = { folder: dirname(file), limits, variables: new Variables(env) };
    const declared = map((keys) => readAgent(keys, host, site))(document);
    const { name } = declared.options;
    const first = byName.get(name);
    if (first) document.at('name').report(`Duplicate name: "${name}" is also an agent in ${first.file}.`);
    else if (name) byName.set(name, { ...declared, file });
  });
  if (refusal) throw refusal;
  return [...byName.values()].map(({ options, ...rest }) => ({ agent: defineAgent(options), ...rest }));
}

const kindOf = (document: Field): unknown => document.find('kind')?.value;

async function readText(file: string, { maxDefinitionBytes }: Limits): Promise<string> {
  let bytes: Buffer;
  try {
    const { size } = await stat(file);
    if (size > maxDefinitionBytes) throw new Error(`it is over the limit of ${maxDefinitionBytes} bytes`);
    bytes = await readFile(file);
  } catch (error) {
    throw new Error(`Can't read ${file}: ${messageOf(error)}.`, { cause: error });
  }
  return decodeText(bytes, file);
}

async function importHosts(sources: Source[], limits: Limits): Promise<Map<unknown, Host>> {
  const used = new Set<unknown>();
  const refusal = readDocuments(sources, limits, (document) => used.add(kindOf(document)));
  if (refusal) throw refusal;
  const hosts = new Map<unknown, Host>();
  for (const kind of HOST_KINDS) if (used.has(kind)) hosts.set(kind, (await HOSTS[kind]()).host);
  return hosts;
}

function reportStranger(document: Field): void {
  const kind = kindOf(document);
  if (kind === 'Agent' || kind === 'Workflow' || kind === 'Contract') {
    document
      .at('kind')
      .report(`A gateway file is never applied. Move this ${kind} to a file of another name.`);
  } else reportKind(document, HOST_KINDS);
}

function readAgent(keys: Keys, host: Host, site: Omit<Site, 'name'>) {
  keys.required('kind', read.text);
  const common = {
    name: keys.required('name', read.name),
    description: keys.optional('description', read.text),
    concurrency: keys.optional('concurrency', read.whole(1, MAX_CONCURRENCY)),
    build: keys.optional('build', build),
    onDisconnect: keys.optional('onDisconnect', read.oneOf('continue', 'abort')),
  };
  const usesBlobs = keys.optional('blobs', (field) => (read.flag(field) ? field : undefined));
  const { run, model, tellsTask, ownFiles = [] } = host(keys, { ...site, name: common.name });
  if (!tellsTask)
    usesBlobs?.report(
      'This agent is never told where blobs are. That takes "mode: envelope" on a Command, an Http or an A2a, or a Grpc.',
    );
  return { options: { ...common, model, run: usesBlobs ? withBlobAddress(run) : run }, ownFiles };
}
