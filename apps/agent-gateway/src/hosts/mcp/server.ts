import { Client, type VersionNegotiationMode } from '@modelcontextprotocol/client';
import { VERSION } from '#service/package';
import type { Keys } from '#definitions';
import type { Task } from '#sdk';
import { maxAnswerBytes } from '../answer.js';
import { filesOf, readProgram } from '../command/read-program.js';
import type { Site } from '../host.js';
import { Endpoint } from '../http/endpoint.js';
import { HttpTransport } from './http-transport.js';
import { Session } from './session.js';
import { StdioTransport } from './stdio-transport.js';

/** A result often holds its value twice, once as escaped text. */
const OVERHEAD = 3;
/** A local server that leaves `server/discover` unanswered for this long is taken for one of 2025. */
const DISCOVERY_MS = 5000;

/** With these a server may be saying that it is of another revision, which is for the SDK to read. */
const isAboutProtocol = (status: number): boolean => [400, 404, 405, 406, 415, 422].includes(status);

/** An MCP server that a gateway file names. Each attempt has a connection of its own, so no task sees another's state. */
export class McpServer {
  readonly ownFiles: string[] = [];
  private readonly transportFor: (task: Task) => StdioTransport | HttpTransport;
  /** Spares a server of 2025 the question that it doesn't know. */
  private mode: VersionNegotiationMode = 'auto';

  /** Reads `url` and `headers`, or else `command`, `cwd` and `env`. */
  constructor(keys: Keys, site: Site) {
    if (keys.choose(['url', 'command']) === 'command') {
      const program = readProgram(keys, site);
      this.ownFiles = filesOf(program);
      this.transportFor = () =>
        new StdioTransport(program, OVERHEAD * maxAnswerBytes(site.limits), site.variables);
    } else {
      const endpoint = new Endpoint(keys, site);
      const rules = { overhead: OVERHEAD, passes: isAboutProtocol };
      // The endpoint has its own rule for redirects.
      this.transportFor = (task) =>
        new HttpTransport(endpoint.url, { fetch: endpoint.fetchFor(task, rules), redirectPolicy: 'follow' });
    }
  }

  /** The caller must close it. */
  async connect(task: Task): Promise<Session> {
    const { mode } = this;
    try {
      return await this.open(task, mode);
    } catch (error) {
      this.mode = 'auto';
      // Some servers of 2025 exit when their first message is not `initialize`.
      const mayBeOlder = mode === 'auto' && (error as { code?: unknown }).code === 'command-failed';
      if (!mayBeOlder || task.signal.aborted) throw error;
      return this.open(task, 'legacy');
    }
  }

  private async open(task: Task, mode: VersionNegotiationMode): Promise<Session> {
    task.signal.throwIfAborted();
    const transport = this.transportFor(task);
    const probe = { timeoutMs: transport instanceof StdioTransport ? DISCOVERY_MS : task.timeoutMs };
    const client = new Client(
      { name: 'muster-gateway', version: VERSION },
      { versionNegotiation: { mode, probe } },
    );
    const session = new Session(client, transport, task);
    await session.open();
    this.mode = client.getProtocolEra() === 'modern' ? 'auto' : 'legacy';
    return session;
  }
}
