import { once } from 'node:events';
import { TaskError } from '#contracts';
import { defineAgent } from '#sdk';
import { startFleet as startServices } from '../api/fleet.fixture.js';

export { TOKEN } from '../api/fleet.fixture.js';
export const TRACE_ID = '4bf92f3577b34da6a3ce929d0e0e4736';
export const TRACEPARENT = `00-${TRACE_ID}-00f067aa0ba902b7-01`;
export const EMAIL = 'private@example.com';

const AGENTS = [
  defineAgent({ name: 'echo', concurrency: 8, run: (input) => input }),
  defineAgent({
    name: 'chatty',
    run(input, task) {
      task.progress('Reading.');
      return input;
    },
  }),
  defineAgent({ name: 'curious', run: (_input, task) => task.ask('colour', 'Which colour?') }),
  defineAgent({
    name: 'patient',
    concurrency: 8,
    async run(_input, task) {
      task.progress('Waiting.');
      await once(task.signal, 'abort');
    },
  }),
  defineAgent({
    name: 'broken',
    run() {
      throw new TaskError('It broke.', { code: 'out-of-ink', retryable: false });
    },
  }),
];

const DEFINITIONS = `
- { kind: Agent, name: echo, description: Gives back its input., mailbox: true }
- { kind: Agent, name: chatty }
- { kind: Agent, name: curious }
- { kind: Agent, name: patient }
- { kind: Agent, name: broken }
- kind: Workflow
  name: greet
  description: Greets by name.
  input: { type: object, required: [text], properties: { text: { type: string } } }
  steps:
    say: { agent: chatty, input: { greeting: "Hello, \${{ input.text }}" } }
  output: \${{ steps.say.output }}
- kind: Workflow
  name: double
  input: { $ref: "#/$defs/count", $defs: { count: { type: integer } } }
  steps:
    twice: { script: "\${{ input * 2 }}" }
  output: \${{ steps.twice.output }}
- kind: Workflow
  name: verbatim
  steps:
    say: { agent: echo }
  output: \${{ steps.say.output }}
- kind: Workflow
  name: paused
  steps:
    pause: { wait: { signal: go } }
    say: { agent: chatty, input: "\${{ steps.pause.output }}" }
  output: \${{ steps.say.output }}
- kind: Workflow
  name: reviewed
  steps:
    check: { review: { actual: "\${{ input }}" } }
  output: \${{ steps.check.output }}
- kind: Workflow
  name: reviewed-twice
  steps:
    first: { workflow: reviewed }
    second: { review: { actual: "\${{ steps.first.output }}" } }
  output: \${{ steps.second.output }}
- kind: Workflow
  name: scarce
  maxOpenRuns: 1
  steps:
    pause: { wait: { signal: go } }
- kind: Workflow
  name: personal
  sensitive: [input.email]
  subject: \${{ input.email }}
  steps:
    check: { review: { actual: "\${{ input }}" } }
  output: \${{ steps.check.output }}
- kind: Workflow
  name: reserved
  submitters: [role:admin]
  steps:
    say: { agent: echo }
`;

export type Fleet = Awaited<ReturnType<typeof startFleet>>;

/** With two coordinators, and a master key. */
export async function startFleet() {
  const settings = {
    MUSTER_SHUTDOWN_GRACE: '1s',
    MUSTER_PUSH_ALLOW: 'loopback',
    MUSTER_ENCRYPTION_KEYS: Buffer.alloc(32, 7).toString('base64'),
  };
  const services = await startServices({ agents: AGENTS, definitions: DEFINITIONS, settings });
  async function addCoordinator(more = {}) {
    const added = await services.addCoordinator(more);
    await added.ready();
    return added;
  }
  const [one, other] = [services.coordinator, await addCoordinator()];
  return {
    one,
    other,
    addCoordinator,
    tokenFor: async (name: string, roles: string[], more = {}): Promise<string> =>
      (await one.post('/v1/tokens', { name, roles, ...more })).body.token,
    actionsOn: async (target: string) => (await one.get(`/v1/actions?target=${target}`)).body.items,
    runOf: async (id: string) => (await one.get(`/v1/runs/${id}`)).body,
    traceOf: async (id: string) => JSON.stringify((await one.get(`/v1/runs/${id}/events`)).body),
    stop: () => services.stop(),
  };
}
