import { actionMachine } from './access/action-machine.js';
import { tokenMachine } from './access/token-machine.js';
import { blobMachine } from './blobs/blob-machine.js';
import { boardMachine } from './boards/board-machine.js';
import { registerMachine } from './deviations/register-machine.js';
import { freezeMachine } from './freezes/freeze-machine.js';
import { keyMachine } from './freezes/key-machine.js';
import { incidentMachine } from './incidents/incident-machine.js';
import { runMachine } from './kernel/run-machine.js';
import {
  ACTIONS_LOG,
  BLOB_PREFIX,
  DEVIATIONS_LOG,
  EVIDENCE_KEY_LOG,
  FREEZE_PREFIX,
  INCIDENTS_LOG,
  isBoardLog,
  POLICY_LOG,
  SCHEDULE_PREFIX,
  TOKENS_LOG,
  TOOL_USE_PREFIX,
  TRIAL_PREFIX,
} from './logs.js';
import type { Machine } from './machine.js';
import { toolUseMachine } from './notes/tool-use-machine.js';
import { policyMachine } from './policy/policy-machine.js';
import { sampleMachine } from './routes/sample-machine.js';
import { scheduleMachine } from './schedules/schedule-machine.js';

/** A log's name says which rules it follows. */
export function machineOf(log: string): Machine<unknown> {
  if (log === POLICY_LOG) return policyMachine;
  if (log === INCIDENTS_LOG) return incidentMachine;
  if (log === DEVIATIONS_LOG) return registerMachine;
  if (log === ACTIONS_LOG) return actionMachine;
  if (log === TOKENS_LOG) return tokenMachine;
  if (log === EVIDENCE_KEY_LOG) return keyMachine;
  if (log.startsWith(FREEZE_PREFIX)) return freezeMachine;
  if (log.startsWith(BLOB_PREFIX)) return blobMachine;
  if (log.startsWith(TOOL_USE_PREFIX)) return toolUseMachine;
  if (log.startsWith(TRIAL_PREFIX)) return sampleMachine;
  if (isBoardLog(log)) return boardMachine;
  return log.startsWith(SCHEDULE_PREFIX) ? scheduleMachine : runMachine;
}
