import { ERROR_CODES } from '#contracts';
import type { Node, Run } from '#engine';

const OWN_CODES = new Set<string>(ERROR_CODES);

/** A code that an agent chose is free text, which no label may hold. */
export const codeLabel = (code: string): string => (OWN_CODES.has(code) ? code : 'agent-error');

/** The reasons for a review that are no error's code. */
const NOT_CODES = ['review', 'question', 'critical', 'auth-required'];

export const reasonLabel = (reason: string): string =>
  NOT_CODES.includes(reason) ? reason : codeLabel(reason);

/** The `workflow` of a run of one agent. */
export const loneWorkflowOf = (agent: string): string => `agent:${agent}`;

export const workflowOf = ({ terms }: Run): string => terms.workflow ?? loneWorkflowOf(terms.agent ?? '');

export const agentOf = (node: Node | undefined): string =>
  node?.step.kind === 'task' ? node.step.agent : '';
