import {
  CLIENT_CAPABILITIES_META_KEY,
  type InputRequest,
  type InputResponses,
} from '@modelcontextprotocol/server';
import type { DetailedTask, Task, TaskStore } from '@modelcontextprotocol/server/ext/tasks';
import {
  isClosedState,
  isObject,
  type Json,
  parseJson,
  type ReviewDecision,
  ReviewDecisionShape,
  type ReviewView,
} from '#contracts';
import { describeReview, type Standing } from '#control';
import { checked } from '../../http/checks.js';
import { DECIDING, type Deputy } from '../deputy.js';
import { describeWait, resultOfRun, served } from './results.js';

const POLL_INTERVAL_MS = 1000;

const VERDICT_FORM = {
  verdict: { type: 'string', title: 'Verdict', enum: ['approve', 'reject', 'correct'] },
  reason: { type: 'string', title: 'Reason', description: 'Needed to reject or to correct.' },
  output: { type: 'string', title: 'Correction', description: 'With "correct": the right value, as JSON.' },
};

/** A run that waits for a person is `working` until a request for input says otherwise. It is kept as any run is. */
export function taskOf(standing: Standing): Task {
  const { id: taskId, state, createdAt, error } = standing.run;
  const isOpen = !isClosedState(state);
  return {
    taskId,
    status: isOpen ? 'working' : state === 'canceled' ? 'cancelled' : 'completed',
    statusMessage: isOpen ? describeWait(standing) : error?.message,
    createdAt,
    lastUpdatedAt: standing.since,
    ttlMs: null,
    pollIntervalMs: POLL_INTERVAL_MS,
  };
}

/** MCP's tasks, each of which is the run of the same id. */
export class RunTasks implements TaskStore {
  constructor(
    private readonly deputy: Deputy,
    /** The request's message. */
    private readonly body: Json | undefined,
  ) {}

  create(): Promise<Task> {
    return Promise.reject(new Error('A task is made by starting a run.'));
  }

  get(id: string): Promise<DetailedTask> {
    return served(this.deputy, 'tasks/get', async () => {
      const standing = await this.deputy.read(id);
      const task = taskOf(standing);
      if (task.status === 'completed') return { ...task, status: 'completed', result: resultOfRun(standing) };
      if (standing.reviews.length === 0 || !this.canAskPerson) return task as DetailedTask;
      const inputRequests = Object.fromEntries(
        standing.reviews.map((review) => [review.id, formFor(review)]),
      );
      return { ...task, status: 'input_required', inputRequests };
    });
  }

  /** An answer to a review that is no longer open is ignored, and one that declines leaves it for another person. */
  update(id: string, responses: InputResponses): Promise<boolean> {
    return served(this.deputy, 'tasks/update', async () => {
      for (const review of (await this.deputy.read(id)).reviews) {
        const response: unknown = responses[review.id];
        if (isObject(response) && response.action === 'accept')
          await this.deputy.decide(review.id, decisionIn(response.content, review));
      }
      return true;
    });
  }

  cancel(id: string): Promise<boolean> {
    return served(this.deputy, 'tasks/cancel', () => this.deputy.cancel(id, undefined).then(() => true));
  }

  /** A review goes to the client's user as a form, and never to its model. */
  private get canAskPerson(): boolean {
    const path = ['params', '_meta', CLIENT_CAPABILITIES_META_KEY, 'elicitation'];
    const modes = path.reduce((value, key) => (isObject(value) ? value[key] : undefined), this.body);
    const hasForms = isObject(modes) && (modes.form !== undefined || modes.url === undefined);
    return hasForms && this.deputy.may(DECIDING);
  }
}

function formFor(review: ReviewView): InputRequest {
  const [properties, required] =
    review.reason === 'question'
      ? [{ answer: { type: 'string', title: 'Answer' } }, 'answer']
      : [VERDICT_FORM, 'verdict'];
  const requestedSchema = { type: 'object', properties, required: [required] };
  return {
    method: 'elicitation/create',
    params: { mode: 'form', message: describeReview(review), requestedSchema },
  } as InputRequest;
}

/** A form's fields are flat, and one that was left blank is an empty string. */
function decisionIn(content: Json | undefined, review: ReviewView): ReviewDecision {
  const { answer, verdict, reason, output } = isObject(content) ? content : {};
  const correction =
    typeof output === 'string' && output.trim() !== '' ? parseJson(output, 'The correction') : undefined;
  const fields =
    review.reason === 'question'
      ? { verdict: 'correct', output: answer }
      : { verdict, reason, output: correction };
  return checked(ReviewDecisionShape, fields, 'The answer');
}
