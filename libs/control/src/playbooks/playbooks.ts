import { type Imported, type ImportRequest, type Playbook, Refusal } from '#contracts';
import { playbookOf, verifyPlaybook } from '#engine';
import type { Space } from '../commit/space.js';
import type { Definitions } from '../operations/definitions.js';

/** Carries workflows between deployments. */
export class Playbooks {
  constructor(
    private readonly space: Space,
    private readonly definitions: Definitions,
  ) {}

  async export(workflow: string): Promise<Playbook> {
    const playbook = playbookOf(await this.space.policy(), workflow);
    if (playbook instanceof Refusal) throw playbook;
    return playbook;
  }

  /** Its documents pass every check that any others do. All or nothing, and safe to repeat. */
  async import(
    { playbook: given, hash: expected, files = [] }: ImportRequest,
    actor?: string,
  ): Promise<Imported> {
    const playbook = verifyPlaybook(given, expected);
    if (playbook instanceof Refusal) throw playbook;
    const { workflow, hash, documents } = playbook;
    const own = { file: `${workflow}.playbook.json`, text: JSON.stringify(documents) };
    return { workflow, hash, ...(await this.definitions.apply([own, ...files], actor)) };
  }
}
