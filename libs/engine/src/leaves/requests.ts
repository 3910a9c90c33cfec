import {
  allows,
  checkTaskRequest,
  type Delegation,
  didYouMean,
  type Json,
  type JsonObject,
  parseDuration,
  type Payload,
  quoted,
  Refusal,
  type TaskRequest,
} from '#contracts';
import { flawInSchema, UNPLANNED } from '#definitions';
import { deny } from '../kernel/authority.js';
import { checked } from '../kernel/evaluation.js';
import type { Node } from '../kernel/node.js';
import { childPath } from '../kernel/path.js';
import type { Recorder } from '../kernel/recorder.js';
import { lineageOf, type Run, segmentFor, willVerify } from '../kernel/run.js';
import type { Child } from '../patterns/pattern.js';
import { isHeldOut } from '../patterns/verify.js';
import { isShadow, shadowWorksAlone } from '../routes/shadows.js';
import { briefOf, colleaguesOf } from './colleagues.js';
import type { TaskNode } from './task.js';

/** The steps that a suspend's requests stand for. They are taken or refused together. */
export function childrenFor(recorder: Recorder, node: TaskNode, requests: JsonObject): Child[] | Refusal {
  const { run, context } = recorder;
  const entries = Object.entries(requests);
  if (entries.length === 0) return new Refusal('invalid-request', 'A suspend needs at least one request.');
  const children: Child[] = [];
  for (const [key, raw] of entries) {
    try {
      const asked = (node.task?.carried.answers?.size ?? 0) + children.length;
      if (asked >= context.limits.maxTaskRequests)
        throw new Refusal(
          'limit-exceeded',
          `A task may make at most ${context.limits.maxTaskRequests} requests.`,
        );
      const refusal = beyondCallBudget(node, children.length);
      if (refusal) throw refusal;
      if (run.nodes.get(childPath(node.path, segmentFor(run, key))))
        throw new Refusal(
          'invalid-request',
          `The request ${quoted(key)} has been made before. Its answer is in answers.`,
        );
      const request = checkTaskRequest(key, raw);
      if (request instanceof Refusal) throw request;
      children.push({
        key: segmentFor(run, key),
        request: key,
        actsFor: node.path,
        isFresh: true,
        ...childFor(recorder, node, request),
      });
    } catch (error) {
      if (error instanceof Refusal) return new Refusal(error.code, error.message, { ...error.details, key });
      throw error;
    }
  }
  for (const { input } of children) if (input) recorder.admit(input);
  return children;
}

/** Muster can't see a subtask's own tools, but it counts what the subtask asks of Muster. */
export function beyondCallBudget(node: TaskNode, alsoAsked: number): Refusal | undefined {
  const budget = briefOf(node)?.callBudget;
  const used = (node.task?.carried.answers?.size ?? 0) + (node.task?.calls?.size ?? 0) + alsoAsked;
  if (budget === undefined || used < budget) return undefined;
  return new Refusal('over-budget', `The brief's budget of ${budget} calls is spent.`);
}

function childFor(recorder: Recorder, node: TaskNode, request: TaskRequest): Omit<Child, 'key'> {
  const payload = (value: Json, what: string): Payload => checked(value, what, recorder.context.limits);
  const ttlMs = request.type === 'consult' ? undefined : parseDuration(request.ttl);
  const common = { id: UNPLANNED, name: node.step.name, ttlMs };
  // A verifier could pass the checks on to the author.
  if (isHeldOut(node.path) && request.type !== 'wait')
    throw new Refusal('not-allowed', 'A verifier works alone: it can only wait.');
  if (isShadow(recorder.run) && request.type !== 'wait') throw shadowWorksAlone();
  switch (request.type) {
    case 'delegate': {
      const { type, agent, input = null, thread, affinity, ttl, grants, ...brief } = request;
      checkDelegation(recorder, node, request);
      return {
        step: { kind: 'task', ...common, agent },
        input: payload(input, 'input'),
        briefing: { brief },
        thread: thread && `${recorder.run.id}:${thread}`,
        affinity,
        grants,
      };
    }
    case 'consult': {
      const { advisor } = colleaguesOf(recorder, node);
      if (advisor === undefined)
        throw new Refusal('not-allowed', `This task of ${node.step.agent} has no advisor.`);
      refuseVerifier(recorder.run, node, advisor);
      return {
        step: { kind: 'task', ...common, agent: advisor },
        input: payload(request.question, 'question'),
      };
    }
    case 'ask':
      return {
        step: { kind: 'review', ...common },
        input: payload(request.question, 'question'),
        asking: { code: 'question', message: `${node.step.agent} has a question.` },
      };
    case 'authorize': {
      const { grant, reason = null } = request;
      const by = node.step.agent;
      if (!allows(recorder.context.policy.catalog.Agent.get(by)?.grants, grant)) {
        const refusal = new Refusal(
          'forbidden',
          `${by} can never have the grant ${grant}, which is not among its own.`,
        );
        throw deny(recorder, node, { action: 'authorize', by, target: grant }, refusal);
      }
      return {
        step: { kind: 'review', ...common },
        input: payload({ grant, reason }, 'The request'),
        asking: { code: 'auth-required', message: `${by} needs the grant ${grant}.` },
      };
    }
    case 'wait':
      return {
        step:
          request.signal === undefined
            ? { kind: 'timer', ...common }
            : { kind: 'signal', ...common, signal: request.signal },
        input: payload(request.for ?? null, 'for'),
      };
  }
}

function checkDelegation(
  recorder: Recorder,
  node: TaskNode,
  { agent, outputFormat, thread }: Delegation,
): void {
  const { roster, isTooDeep } = colleaguesOf(recorder, node);
  const own = node.step.agent;
  if (isTooDeep)
    throw new Refusal(
      'limit-exceeded',
      `This subtask is as deep as delegation may go, so ${own} must do it itself.`,
    );
  if (!roster.includes(agent)) {
    const hint =
      roster.length === 0
        ? ' It has none: give its Agent a roster.'
        : didYouMean(agent, roster) || ` That is ${roster.join(', ')}.`;
    const refusal = new Refusal('unknown-agent', `${quoted(agent)} is not on the roster of ${own}.${hint}`);
    throw deny(recorder, node, { action: 'delegate', by: own, target: agent }, refusal);
  }
  refuseVerifier(recorder.run, node, agent);
  if (thread !== undefined) refuseNestedThread(recorder.run, node);
  const flaw = typeof outputFormat === 'string' ? undefined : flawInSchema(outputFormat);
  if (flaw) throw new Refusal('incomplete-brief', `outputFormat is no valid schema: ${flaw}`);
}

/** A subtask keeps its thread's turn while it is suspended, so two that wait for each other's would never end. */
function refuseNestedThread(run: Run, node: TaskNode): void {
  const holdsTurn = ({ opening }: Node): boolean =>
    opening.request !== undefined && opening.thread !== undefined;
  if ([...lineageOf(run, node)].some(holdsTurn))
    throw new Refusal(
      'not-allowed',
      "This subtask has a thread's turn, so its own subtasks can name no thread.",
    );
}

function refuseVerifier(run: Run, node: TaskNode, agent: string): void {
  if (willVerify(run, node, agent))
    throw new Refusal('not-allowed', `${agent} will verify this work, so it can have no part in it.`);
}
