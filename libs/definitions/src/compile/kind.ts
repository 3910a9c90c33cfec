import { didYouMean, quoted } from '#contracts';
import type { Field } from './field.js';

/** The kinds of document that say what a gateway executes or calls. Only its own files may hold them. */
export const HOST_KINDS = ['Command', 'Grpc', 'Http', 'McpTool', 'A2a', 'Model'] as const;
export type HostKind = (typeof HOST_KINDS)[number];

/** Reports a document whose kind is none of these. */
export function reportKind(document: Field, kinds: readonly string[]): void {
  const choices = `The kinds are ${kinds.join(', ')}.`;
  const field = document.find('kind');
  if (!document.isMap) document.expected('a document: a map with "kind" and "name"', null);
  else if (!field) document.report(`The key "kind" is missing. ${choices}`);
  else if (typeof field.value !== 'string') field.expected(`one of ${kinds.join(', ')}`, null);
  else if (HOST_KINDS.some((kind) => kind === field.value)) {
    const advice = "Put it in a file named gateway.yaml in the gateway's folder";
    field.report(
      `A ${field.value} can't be applied: only a gateway's own files say what it runs. ${advice}.`,
    );
  } else field.report(`Unknown kind ${quoted(field.value)}.${didYouMean(field.value, kinds)} ${choices}`);
}
