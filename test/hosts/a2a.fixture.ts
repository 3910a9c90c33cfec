import { randomUUID } from 'node:crypto';
import { AgentCard, Message, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from '@a2a-js/sdk';
import {
  AgentEvent,
  type AgentExecutor,
  DefaultRequestHandler,
  InMemoryTaskStore,
  JsonRpcTransportHandler,
  ServerCallContext,
} from '@a2a-js/sdk/server';
import { data, eventStream, type Heard, serve } from './web.fixture.js';

const words = (text: string) => ({ messageId: randomUUID(), role: 'ROLE_AGENT', parts: [{ text }] });

/**
 * An agent on the official SDK, which does as its input says and else echoes it. Its card is below any path: the one
 * below /text takes only text and has no streaming, and that below /moved points to `elsewhere`.
 */
export async function a2aAgent(elsewhere = '') {
  const canceled: string[] = [];
  /** By the remote task's id: lets one that `hangs` go on. */
  const waiting = new Map<string, { contextId: string; goOn: () => void }>();
  const intercepts: ((heard: Heard) => Response | Promise<undefined> | undefined)[] = [];

  const executor: AgentExecutor = {
    async execute({ taskId, contextId, userMessage, task, context }, bus) {
      const given: any = userMessage.parts[0]!.content!.value;
      const { says, asks, ends, hangs, artifacts, seen } = given;
      const move = (state: string, text?: string, metadata?: object) => {
        const status = { state: `TASK_STATE_${state}`, message: text && words(text) };
        bus.publish(
          AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status, metadata })),
        );
      };
      if (says) {
        bus.publish(AgentEvent.message(Message.fromJSON(words(says))));
        return;
      }
      const metadata = { muster: { usage: { inputTokens: 7 } } };
      bus.publish(
        AgentEvent.task(
          task ??
            Task.fromJSON({ id: taskId, contextId, status: { state: 'TASK_STATE_SUBMITTED' }, metadata }),
        ),
      );
      move('WORKING', 'Reading.');
      if (hangs) await new Promise<void>((goOn) => waiting.set(taskId, { contextId, goOn }));
      if (canceled.includes(taskId)) return;
      if (asks ?? ends) {
        move(ends ?? 'INPUT_REQUIRED', asks ?? 'No.');
        return;
      }
      const relayed = seen && {
        seen: [...seen, { by: 'a2a', traceparent: context.state.get('traceparent') }],
      };
      const echo = typeof given === 'string' ? { text: given } : { data: relayed ?? given };
      for (const parts of artifacts ?? [[echo]]) {
        const artifact = { artifactId: randomUUID(), parts };
        bus.publish(
          AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON({ taskId, contextId, artifact })),
        );
      }
      move('COMPLETED');
    },
    async cancelTask(taskId, bus) {
      canceled.push(taskId);
      const { contextId, goOn } = waiting.get(taskId) ?? {};
      const status = { state: 'TASK_STATE_CANCELED' };
      bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status })));
      goOn?.();
    },
  };

  const cardAt = (path: string) => ({
    name: 'Scripted',
    description: 'Does as it is told.',
    version: '1.0.0',
    supportedInterfaces: [
      {
        url: `${path.startsWith('/moved') ? elsewhere : web.url}/rpc`,
        protocolBinding: 'JSONRPC',
        protocolVersion: '1.0',
      },
    ],
    capabilities: { streaming: !path.startsWith('/text') },
    defaultInputModes: path.startsWith('/text') ? ['text/plain'] : ['text/plain', 'application/json'],
    defaultOutputModes: ['application/json'],
    skills: [],
  });
  const web = await serve(async (heard) => {
    const { path, body, headers } = heard;
    if (path.endsWith('/.well-known/agent-card.json')) return Response.json(cardAt(path));
    const intercepted = intercepts[0]?.(heard);
    if (intercepted) intercepts.shift();
    if (await intercepted) return intercepted as Response;
    const context = new ServerCallContext({ requestedVersion: headers['a2a-version'] });
    context.state.set('traceparent', headers.traceparent);
    const answer: any = await rpc.handle(body, context);
    if (!(Symbol.asyncIterator in answer)) return Response.json(answer);
    async function* events() {
      for await (const event of answer) yield data(event);
    }
    return eventStream(events());
  });
  const rpc = new JsonRpcTransportHandler(
    new DefaultRequestHandler(AgentCard.fromJSON(cardAt('/')), new InMemoryTaskStore(), executor),
  );
  return {
    ...web,
    canceled,
    waiting,
    /** Each answers one request in the agent's place: the first for which it gives a response. A promise only delays it. */
    intercepts,
    calls: (run: { id: string }, method: string) => web.of(run).filter(({ body }) => body?.method === method),
  };
}
