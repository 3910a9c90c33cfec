import {
  CancelTaskRequest,
  DeleteTaskPushNotificationConfigRequest,
  GetTaskPushNotificationConfigRequest,
  GetTaskRequest,
  ListTaskPushNotificationConfigsRequest,
  ListTasksRequest,
  SendMessageRequest,
  SubscribeToTaskRequest,
  TaskPushNotificationConfig,
  TaskState,
  taskStateToJSON,
} from '@a2a-js/sdk';
import { TaskNotCancelableError } from '@a2a-js/sdk/errors';
import { hasRole, isObject, type JsonObject, ReasonShape, Refusal, rules, RUN_STATES } from '#contracts';
import { a2aStateOf, type A2aTask, a2aTaskOf } from '#control';
import { checked, held, invalid } from '../../http/checks.js';
import { type Deputy, isAtRest } from '../deputy.js';
import { extendedCard } from './card.js';
import { getPush, listPushes, pushDraftOf, registerPush, removePush } from './pushes.js';
import { receive } from './send.js';
import { followMessage, subscribe, type Update } from './streams.js';

const DEFAULT_PAGE_SIZE = 50;
const PAGE_SIZE = rules.integer(1, 100);
/** A page of large tasks ends early. */
const MAX_PAGE_CHARACTERS = 16 * 1024 * 1024;
const HISTORY_LENGTH = rules.integer(0, 2 ** 31);

type Method = (deputy: Deputy, params: JsonObject) => Promise<object>;
type StreamingMethod = (deputy: Deputy, params: JsonObject, signal: AbortSignal) => AsyncIterable<Update>;

/** The SDK's readers throw a TypeError at a null where an object belongs. */
function read<Request>(codec: { fromJSON(params: unknown): Request }, params: JsonObject): Request {
  try {
    return codec.fromJSON(params);
  } catch {
    throw invalid('params', 'params holds a null, or another value that does not belong where it stands.');
  }
}

/** The SDK's reader takes data that is null for no content. */
function readMessage(params: JsonObject): SendMessageRequest {
  const request = read(SendMessageRequest, params);
  const given = isObject(params.message) && Array.isArray(params.message.parts) ? params.message.parts : [];
  request.message?.parts.forEach((part, at) => {
    if (isObject(given[at]) && given[at].data === null) part.content ??= { $case: 'data', value: null };
  });
  return request;
}

const taskIdIn = (place: string, id: string): string => held(place, id, rules.KEY);

export const METHODS: Record<string, Method | undefined> = {
  async SendMessage(deputy, params) {
    const request = readMessage(params);
    // The place is taken first, so that a refused wait leaves no run behind.
    const signal = request.configuration?.returnImmediately ? undefined : deputy.call.beginWait();
    const standing = await receive(deputy, request);
    const isOver = !signal || isAtRest(standing);
    return { task: a2aTaskOf(isOver ? standing : await deputy.awaitRest(standing.run.id, signal)) };
  },

  async GetTask(deputy, params) {
    const { id, historyLength = 0 } = read(GetTaskRequest, params);
    held('historyLength', historyLength, HISTORY_LENGTH);
    return a2aTaskOf(await deputy.read(taskIdIn('id', id)));
  },

  ListTasks: (deputy, params) => listTasks(deputy, read(ListTasksRequest, params)),

  async CancelTask(deputy, params) {
    const { id, metadata } = read(CancelTaskRequest, params);
    const { reason } = checked(ReasonShape, { reason: metadata?.reason as unknown }, 'metadata');
    const { state } = await deputy.cancel(taskIdIn('id', id), reason);
    if (state === 'completed' || state === 'failed' || state === 'rejected')
      throw new TaskNotCancelableError(`The task ${id} is ${state}.`);
    return a2aTaskOf(await deputy.read(id));
  },

  CreateTaskPushNotificationConfig(deputy, params) {
    const config = read(TaskPushNotificationConfig, params);
    const draft = pushDraftOf(deputy, config);
    return registerPush(deputy, taskIdIn('taskId', config.taskId), draft);
  },

  GetTaskPushNotificationConfig(deputy, params) {
    const { taskId, id } = read(GetTaskPushNotificationConfigRequest, params);
    return getPush(deputy, taskId, id);
  },

  async ListTaskPushNotificationConfigs(deputy, params) {
    const { taskId } = read(ListTaskPushNotificationConfigsRequest, params);
    return { configs: await listPushes(deputy, taskId), nextPageToken: '' };
  },

  DeleteTaskPushNotificationConfig(deputy, params) {
    const { taskId, id } = read(DeleteTaskPushNotificationConfigRequest, params);
    return removePush(deputy, taskId, id);
  },

  GetExtendedAgentCard: extendedCard,
};

export const STREAMING_METHODS: Record<string, StreamingMethod | undefined> = {
  async *SendStreamingMessage(deputy, params, signal) {
    yield* followMessage(deputy, await receive(deputy, readMessage(params)), signal);
  },

  SubscribeToTask: (deputy, params, signal) =>
    subscribe(deputy, taskIdIn('id', read(SubscribeToTaskRequest, params).id), signal),
};

/** One who may not see all runs is shown its own. */
async function listTasks(deputy: Deputy, request: ListTasksRequest): Promise<object> {
  const { contextId, status, pageSize = DEFAULT_PAGE_SIZE, pageToken, statusTimestampAfter: since } = request;
  const { identity } = deputy.caller;
  const state = RUN_STATES.find((one) => a2aStateOf(one) === taskStateToJSON(status));
  if (!state && status !== TaskState.TASK_STATE_UNSPECIFIED)
    throw invalid('status', `status must be one of ${RUN_STATES.map(a2aStateOf).join(', ')}.`);
  held('historyLength', request.historyLength ?? 0, HISTORY_LENGTH);
  const filter = {
    state,
    contextId: contextId || undefined,
    submitter: hasRole(identity, 'viewer') ? undefined : identity.name,
    changedFromMs:
      since === undefined ? undefined : Date.parse(held('statusTimestampAfter', since, rules.TIMESTAMP)),
  };
  const size = held('pageSize', pageSize, PAGE_SIZE);
  const { items, next = '', total } = await deputy.namespace.a2a.list(filter, size, pageToken || undefined);
  const page = { tasks: [] as A2aTask[], nextPageToken: next, pageSize: size, totalSize: total };
  let length = 0;
  for (const { id, cursor } of items) {
    const standing = await deputy.namespace.standings.get(id).catch(unlessPruned);
    if (!standing) continue;
    const { artifacts = [], ...bare } = a2aTaskOf(standing);
    const task = request.includeArtifacts ? { ...bare, artifacts } : bare;
    page.tasks.push(task);
    length += JSON.stringify(task).length;
    if (length > MAX_PAGE_CHARACTERS) return { ...page, nextPageToken: cursor };
  }
  return page;
}

function unlessPruned(error: unknown): undefined {
  if (error instanceof Refusal && error.code === 'not-found') return undefined;
  throw error;
}
