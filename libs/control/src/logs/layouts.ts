/** How one type of event is stored: `code` stands for the type, and these fields go by their place. */
export interface Layout {
  code: number | string;
  type: string;
  fields: readonly string[];
}

/**
 * The events that nearly every step writes. Any other type, and any other field, is stored under its name.
 * Stored logs rest on these places: add types at the end, and change no list of fields.
 */
const COMMON: [type: string, fields: string[]][] = [
  ['run-submitted', ['format', 'plan', 'secret', 'input', 'ttlMs', 'workflow', 'agent']],
  ['run-started', ['step', 'input']],
  ['run-closed', ['state', 'output', 'reads']],
  ['step-opened', ['step', 'input', 'reads', 'expiresAtMs']],
  ['step-closed', ['state', 'output', 'reads']],
  ['task-queued', []],
  ['task-scheduled', ['agent', 'attempt', 'leaseMs', 'timeoutMs', 'hash']],
  ['task-acked', ['nonce', 'hash', 'instance', 'build']],
  ['task-completed', ['usage']],
  ['step-advanced', ['state']],
];

const LAYOUTS = new Map<Layout['code'], Layout>(
  COMMON.flatMap(([type, fields], code) => [code, type].map((key) => [key, { code, type, fields }] as const)),
);

export function layoutOf(codeOrType: Layout['code']): Layout {
  const layout = LAYOUTS.get(codeOrType);
  if (layout) return layout;
  if (typeof codeOrType === 'number') throw new Error(`No type of event has the code ${codeOrType}.`);
  return { code: codeOrType, type: codeOrType, fields: [] };
}
