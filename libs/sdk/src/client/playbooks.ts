import type {
  Imported,
  ImportRequest,
  Page,
  PageQuery,
  Playbook,
  ValidationProgress,
  ValidationReport,
  ValidationRequest,
  ValidationView,
} from '#contracts';
import { Routes } from './routes.js';

/** How long a coordinator may work on a validation before it answers. */
const HELD_MS = 60_000;

export class PlaybookRoutes extends Routes {
  async export(workflow: string): Promise<Playbook> {
    return this.post('/v1/playbooks/export', { workflow });
  }

  /** Refused with `seal-broken` if it has been changed. All or nothing, and safe to repeat. */
  async import(playbook: Playbook, options: Omit<ImportRequest, 'playbook'> = {}): Promise<Imported> {
    return this.post('/v1/playbooks/import', { playbook, ...options });
  }
}

export interface ValidateOptions {
  onProgress?: (progress: ValidationProgress) => void;
  /** Stops asking. The runs that have begun go on to their end, and no verdict is recorded. */
  signal?: AbortSignal;
}

export class ValidationRoutes extends Routes {
  /** Each workflow's latest, and whether it still holds. */
  async list(query?: PageQuery): Promise<Page<ValidationView>> {
    return this.get('/v1/validations', query);
  }

  /** Runs the cases on the fleet's agents, for as long as that takes. A validation that fails is no error. */
  async run(
    request: Omit<ValidationRequest, 'resume'>,
    { onProgress, signal }: ValidateOptions = {},
  ): Promise<ValidationReport> {
    for (let resume: string | undefined; ;) {
      const answer: ValidationProgress | ValidationReport = await this.transport.json({
        method: 'POST',
        path: '/v1/validations',
        body: JSON.stringify({ ...request, resume }),
        heldMs: HELD_MS,
        isRepeatable: resume !== undefined,
        signal,
      });
      if (answer.state !== 'running') return answer;
      ({ resume } = answer);
      onProgress?.(answer);
    }
  }
}
