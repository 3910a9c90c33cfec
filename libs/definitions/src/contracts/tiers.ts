import type { Catalog } from '../catalog.js';
import type { AgentDefinition, NamespaceDefinition, WorkflowDefinition } from '../definition.js';
import { listed, type Finding } from './finding.js';
import type { Reach } from './reach.js';

const MOST_HOPS_AT_LOW = 3;

export interface Setting {
  catalog: Catalog;
  namespace?: NamespaceDefinition;
  hasEncryptionKey?: boolean;
  wantsAdvice?: boolean;
}

function sensitiveIn({ workflows, tasks }: Reach): string[] {
  const owners = [...workflows, ...tasks.flatMap(({ contract }) => contract ?? [])];
  return owners.filter(({ sensitive }) => sensitive).map(({ name }) => name);
}

/** Each demand of the tier, with those that don't meet it. */
function demandsOf({ tier }: WorkflowDefinition, reach: Reach, setting: Setting): [string, string[]][] {
  const { catalog, namespace, hasEncryptionKey } = setting;
  const { tasks } = reach;
  const named = ({ agent, via }: Reach['tasks'][number]) => `the agent "${agent}" (${via})`;
  const agentsThat = (fails: (agent: Partial<AgentDefinition>) => boolean) =>
    tasks.filter(({ agent }) => fails(catalog.Agent.get(agent) ?? {})).map(named);
  const medium: [string, string[]][] = [
    ['a contract for every task', tasks.filter(({ contract }) => !contract).map(named)],
    [
      'an encryption key for sensitive fields (MUSTER_ENCRYPTION_KEYS)',
      hasEncryptionKey === false ? sensitiveIn(reach) : [],
    ],
  ];
  if (tier !== 'high') return medium;
  const undeclared = tasks.flatMap(({ contract }) =>
    contract && !contract.declaration?.required ? [contract.name] : [],
  );
  return [
    ...medium,
    ['"declaration: { required: true }" in every contract', undeclared],
    [
      'a handshake, which gives receipts, from every agent',
      agentsThat(({ handshake }) => handshake === false),
    ],
    ['an "identity" for every agent', agentsThat(({ identity }) => identity === undefined)],
    [
      '"transport: grpc" for every agent in this namespace',
      namespace?.requireGrpc ? agentsThat(({ transport }) => transport !== 'grpc') : [],
    ],
  ];
}

function* advice(
  { name }: WorkflowDefinition,
  reach: Reach,
  hops: number,
  setting: Setting,
): Iterable<Finding> {
  const sensitive = listed(sensitiveIn(reach));
  const financial = listed(
    reach.tasks.flatMap(({ contract }) => (contract?.financial ? [contract.name] : [])),
  );
  const reasons = [
    hops > MOST_HOPS_AT_LOW && `its data can make ${hops} hops, which is more than ${MOST_HOPS_AT_LOW}`,
    sensitive && `it handles sensitive fields (${sensitive})`,
    financial && `it uses financial contracts (${financial})`,
  ].filter(Boolean);
  const isEnforced = setting.namespace?.enforceTiers;
  if (reasons.length > 0 && (isEnforced || setting.wantsAdvice)) {
    const remedy = `${isEnforced ? 'This namespace demands' : 'Consider'} "tier: medium" or "tier: high".`;
    const message = `The workflow "${name}" is at the low tier, but ${reasons.join(', and ')}. ${remedy}`;
    yield { weight: isEnforced ? 'mistake' : 'warning', message, path: ['tier'] };
  }
  if (sensitive && setting.hasEncryptionKey === false) {
    const message = `No encryption key is set, so the sensitive fields that the workflow "${name}" handles are only masked, and are stored in the clear.`;
    yield { weight: 'warning', message, path: ['sensitive'] };
  }
}

export function* unmetTier(
  workflow: WorkflowDefinition,
  reach: Reach,
  hops: number,
  setting: Setting,
): Iterable<Finding> {
  const { name, tier = 'low' } = workflow;
  if (tier === 'low') {
    yield* advice(workflow, reach, hops, setting);
    return;
  }
  for (const [demand, failing] of demandsOf(workflow, reach, setting)) {
    const message = `The workflow "${name}" is at the ${tier} tier, which demands ${demand}. It is missing for ${listed(failing)}.`;
    if (failing.length > 0) yield { weight: 'mistake', message, path: ['tier'] };
  }
}
