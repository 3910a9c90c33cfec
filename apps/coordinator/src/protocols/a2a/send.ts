import { type Message, Role, type SendMessageRequest } from '@a2a-js/sdk';
import { UnsupportedOperationError } from '@a2a-js/sdk/errors';
import { randomHex } from '#clock';
import { isClosedState, isObject, type Json, needsPerson, quoted, rules } from '#contracts';
import { a2aContextOf, type Skill, type Standing } from '#control';
import { held, invalid } from '../../http/checks.js';
import { DECIDING, type Deputy } from '../deputy.js';
import { skillInPath } from './card.js';
import { type Content, contentOf, decisionOf, inputOf, reviewMeant } from './messages.js';
import { pushDraftOf, registerPush } from './pushes.js';

interface Received {
  message: Message;
  content: Content;
  /** The request's and the message's, which wins. */
  metadata: Record<string, Json | undefined>;
  /** What makes a repeat of it harmless. */
  key: string;
}

/** Starts a run, or answers the review of the one that the message names. Gives how the run stands just after. */
export async function receive(
  deputy: Deputy,
  { message, configuration, metadata }: SendMessageRequest,
): Promise<Standing> {
  if (!message) throw invalid('message', 'message is missing.');
  if (message.role !== Role.ROLE_USER) throw invalid('message.role', 'message.role must be ROLE_USER.');
  const messageId = held('message.messageId', message.messageId, rules.KEY);
  const received = {
    message,
    content: contentOf(message),
    metadata: { ...metadata, ...message.metadata },
    key: deputy.call.idempotencyKey ?? `a2a:${messageId}`,
  };
  // First, so that a refused URL leaves no run behind.
  const push =
    configuration?.taskPushNotificationConfig &&
    pushDraftOf(deputy, configuration.taskPushNotificationConfig);
  if (push && message.taskId) await registerPush(deputy, message.taskId, push);
  if (message.taskId) return answer(deputy, received);
  const standing = await start(deputy, received);
  if (push) await registerPush(deputy, standing.run.id, push);
  return standing;
}

async function start(deputy: Deputy, { message, content, metadata, key }: Received): Promise<Standing> {
  await deputy.permit('POST /v1/runs');
  const skill = await skillMeant(deputy, metadata.skill);
  const options = held('metadata.muster', metadata.muster ?? {}, rules.OBJECT);
  const taken = ['workflow', 'agent', 'input'].find((name) => isObject(options) && name in options);
  if (taken)
    throw invalid(
      `metadata.muster.${taken}`,
      `metadata.muster takes no ${taken}: the skill and the parts give it.`,
    );
  const contextId = held(
    'message.contextId',
    message.contextId || randomHex(deputy.exchange.random, 24),
    rules.KEY,
  );
  const run = await deputy.start(
    { ...(options as object), ...skill.target, input: inputOf(content, skill.input) },
    { idempotencyKey: key, trace: deputy.call.trace, contextId },
  );
  if (message.contextId && a2aContextOf(run) !== contextId)
    throw invalid('message.contextId', `This message started the task ${run.id}, in another context.`);
  return run.state === 'submitted' ? { run, since: run.createdAt, reviews: [] } : deputy.read(run.id);
}

async function skillMeant(deputy: Deputy, named: Json | undefined): Promise<Skill> {
  const id = skillInPath(deputy.exchange) ?? named;
  if (id !== undefined) return deputy.skill(held('metadata.skill', id, rules.KEY) as string);
  const [only, another] = await deputy.skills();
  if (only && !another) return only;
  throw invalid(
    'metadata.skill',
    'Name a skill of the extended card in metadata.skill, or send to /a2a/SKILL.',
  );
}

async function answer(deputy: Deputy, { message, content, key }: Received): Promise<Standing> {
  const { a2a } = deputy.namespace;
  const { actor } = deputy.call;
  const standing = await deputy.read(message.taskId);
  const { run, reviews } = standing;
  if (message.contextId && message.contextId !== a2aContextOf(run))
    throw invalid(
      'message.contextId',
      `The task ${run.id} is not in the context ${quoted(message.contextId)}.`,
    );
  const earlier = await a2a.addressAnswer(run.id, key, actor);
  const meant = earlier ?? reviewMeant(content, reviews);
  const review = reviews.find(({ id }) => id === meant);
  if (!review && earlier) return standing;
  if (!review) {
    const why = needsPerson(run.state) ? 'has no such review open' : `is ${run.state}`;
    const advice = isClosedState(run.state)
      ? 'To start another, leave out taskId.'
      : 'It takes only answers to its reviews.';
    throw new UnsupportedOperationError(`The task ${run.id} ${why}. ${advice}`);
  }
  await deputy.permit(DECIDING);
  const decision = decisionOf(content, review);
  const isOwn = (await a2a.addressAnswer(run.id, key, actor, review.id)) === review.id;
  if (isOwn) await deputy.decide(review.id, decision);
  return deputy.read(run.id);
}
