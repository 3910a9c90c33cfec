import { boardMachine } from './boards/board-machine.js';
import { incidentMachine } from './incidents/incident-machine.js';
import { runMachine } from './kernel/run-machine.js';
import { INCIDENTS_LOG, isBoardLog, POLICY_LOG, SCHEDULE_PREFIX } from './logs.js';
import type { Machine } from './machine.js';
import { policyMachine } from './policy/policy-machine.js';
import { scheduleMachine } from './schedules/schedule-machine.js';

/** A log's name says which rules it follows. */
export function machineOf(log: string): Machine<unknown> {
  if (log === POLICY_LOG) return policyMachine;
  if (log === INCIDENTS_LOG) return incidentMachine;
  if (isBoardLog(log)) return boardMachine;
  return log.startsWith(SCHEDULE_PREFIX) ? scheduleMachine : runMachine;
}
