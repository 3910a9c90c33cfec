import { ProtocolError, type Tool } from '@modelcontextprotocol/client';
import { systemClock as clock } from '#clock';
import { cutMessage, type JsonObject, messageOf, quoted, TaskError } from '#contracts';
import { type Keys, map, read } from '#definitions';
import type { Task } from '#sdk';
import type { Site } from '../host.js';
import { McpServer } from '../mcp/server.js';
import { type Session, textIn, valueOf } from '../mcp/session.js';
import { reasonNotToCall, toolName, toolNamed } from '../mcp/tools.js';
import { textOfValue, valueOfText } from '../text.js';
import type { ModelTool, ModelTools, ToolOutcome } from './tools.js';

const MAX_SERVERS = 20;
/** The most that OpenAI's API takes. */
const MAX_TOOLS = 128;
/** Each result is checkpointed, and is sent to the model with every later request. */
const MAX_RESULT_CHARACTERS = 30_000;

export interface ToolSource {
  name: string;
  server: McpServer;
  /** Undefined for all that it has. */
  allowed: string[] | undefined;
}

/** Reads `mcp`: servers by name. */
export const readToolSources = (keys: Keys, site: Site): ToolSource[] =>
  keys.optional('mcp', (field) => {
    if (!field.isMap || field.members.length > MAX_SERVERS)
      return field.expected(`a map of up to ${MAX_SERVERS} servers, by name`, []);
    return field.members.map(([name, member]) =>
      map((own) => ({
        name,
        server: new McpServer(own, site),
        allowed: own.optional('tools', read.setOf(toolName)),
      }))(member),
    );
  }) ?? [];

/** One attempt's tools from MCP servers. */
export class McpTools {
  private readonly sessions: Session[] = [];

  constructor(
    private readonly task: Task,
    private readonly site: Site,
  ) {}

  /** Adds those that the gateway's file allows. A brief can only narrow them. */
  async addTo(tools: ModelTools, sources: ToolSource[]): Promise<void> {
    const { brief } = this.task;
    if (brief && (brief.tools.length === 0 || brief.callBudget === 0)) return;
    // All must have ended before any failure is thrown, or a late one would never be closed.
    for (const opening of await Promise.allSettled(sources.map((source) => this.open(source)))) {
      if (opening.status === 'rejected') throw opening.reason;
      for (const [name, source, tool] of opening.value) {
        if (brief && !brief.tools.includes(name)) continue;
        tools.set(freeName(name, source, tools), tool);
      }
    }
    if (tools.size <= MAX_TOOLS) return;
    const message = `The model would have ${tools.size} tools, over the limit of ${MAX_TOOLS}. Choose some with "tools".`;
    throw new TaskError(message, { code: 'limit-exceeded', retryable: false });
  }

  close(): void {
    for (const session of this.sessions) session.close();
  }

  private async open({ name: source, server, allowed }: ToolSource): Promise<[string, string, ModelTool][]> {
    const session = await server.connect(this.task);
    this.sessions.push(session);
    const listed = await session.tools();
    const chosen = allowed?.map((name) => toolNamed(name, listed)) ?? listed;
    return chosen.map((tool) => [tool.name, source, this.offer(session, tool)]);
  }

  private offer(session: Session, tool: Tool): ModelTool {
    const { task } = this;
    const error = reasonNotToCall(tool, task);
    return {
      description: tool.description,
      inputSchema: tool.inputSchema as JsonObject,
      call: (key, args) =>
        error
          ? Promise.resolve({ error })
          : task.step(key, () => this.recorded(tool.name, args, this.call(session, tool.name, args, key))),
    };
  }

  private recorded(tool: string, args: JsonObject, call: Promise<ToolOutcome>): Promise<ToolOutcome> {
    const startedAtMs = clock.now();
    const record = ({ result, error }: ToolOutcome): void => {
      const ending = error === undefined ? { result } : { error: { message: cutMessage(error) } };
      void this.task.recordTool({
        tool,
        args,
        ...ending,
        durationMs: Math.max(0, clock.now() - startedAtMs),
      });
    };
    void call.then(record, (thrown: unknown) => record({ error: this.fit(messageOf(thrown)) }));
    return call;
  }

  private async call(session: Session, name: string, args: JsonObject, key: string): Promise<ToolOutcome> {
    const { task } = this;
    task.progress({ tool: name });
    try {
      const result = await session.call(name, args, `${task.idempotencyKey}/${key}`);
      if (result.isError) return { error: this.fit(textIn(result) || 'The tool gave no reason.') };
      return { result: valueOfText(this.fit(textOfValue(valueOf(result)))) };
    } catch (error) {
      if (error instanceof ProtocolError) return { error: this.fit(error.message) };
      throw error;
    }
  }

  /** Neither the model's provider nor the trace gets the secrets that a server was given. */
  private fit(said: string): string {
    const text = this.site.variables.hide(said);
    if (text.length <= MAX_RESULT_CHARACTERS) return text;
    const kept = text.slice(0, MAX_RESULT_CHARACTERS).replace(/\p{Surrogate}$/u, '');
    return `${kept}\n[Cut short: ${text.length - kept.length} more characters.]`;
  }
}

/** A name that providers take. Where two tools have one name, the later gets its server's before it. */
function freeName(name: string, source: string, taken: ModelTools): string {
  const free = [name, `${source}_${name}`]
    .map((choice) => choice.replace(/[^\w-]/g, '_').slice(0, 64))
    // The library gives Anthropic's models a tool of this name to answer with.
    .find((choice) => choice !== 'json' && !taken.has(choice));
  if (free) return free;
  const message = `The tool ${quoted(name)} of ${source} has the name of another. Leave one out with "tools".`;
  throw new TaskError(message, { code: 'mcp-failed', retryable: false });
}
