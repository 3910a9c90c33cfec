import type { Command } from 'commander';

/** Gives a command its arguments, options and action. */
export type Define = (command: Command) => void;

type Entry = [name: string, summary: string, load: () => Promise<{ define: Define }>];

/** By heading in the help. A command's file is loaded only when the command is named. */
export const COMMANDS: Record<string, Entry[]> = {
  'Set up:': [
    ['init', 'Make a project, in TypeScript or Python', () => import('./commands/init.js')],
    ['dev', 'Run the whole fleet here, with the agents in a folder', () => import('./commands/dev.js')],
    ['apply', 'Apply definitions: all of them or none', () => import('./commands/apply.js')],
    ['conform', "Check an agent's consumer against the protocol", () => import('./commands/conform.js')],
    ['check', 'Check definitions and contracts, with no server', () => import('./commands/check.js')],
    ['definitions', 'List what has been applied', () => import('./commands/definitions.js')],
    ['contracts', 'List versions of contracts, and who uses them', () => import('./commands/contracts.js')],
    ['types', 'Write TypeScript types for the contracts', () => import('./commands/types.js')],
    [
      'remove',
      'Remove a schedule, webhook, boundary, route or subscription',
      () => import('./commands/remove.js'),
    ],
  ],
  'Runs:': [
    ['run', 'Start a run of an agent or a workflow', () => import('./commands/run.js')],
    ['runs', 'List runs, newest first', () => import('./commands/runs.js')],
    [
      'search',
      'Find runs by workflow, agent, error, label, time or text',
      () => import('./commands/search.js'),
    ],
    ['show', "Show a run's state, steps and output", () => import('./commands/show.js')],
    [
      'outline',
      "List a run's steps at every depth, and how each stands",
      () => import('./commands/outline.js'),
    ],
    ['tasks', "List a run's tasks, with their attempts and receipts", () => import('./commands/tasks.js')],
    ['trace', "Print a run's timeline", () => import('./commands/trace.js')],
    ['stale', 'List the oldest open runs, and why they wait', () => import('./commands/stale.js')],
    ['cancel', 'Cancel runs, by id or by filter', () => import('./commands/cancel.js')],
    [
      'interrupt',
      "Stop a run's tasks, to give them new instructions",
      () => import('./commands/interrupt.js'),
    ],
    ['mcp', 'Serve the fleet to an MCP client, over stdio', () => import('./commands/mcp.js')],
    ['signal', 'Send a signal to a run', () => import('./commands/signal.js')],
    ['blobs', 'Upload or download a file', () => import('./commands/blobs.js')],
    ['reviews', 'List or decide what waits for a person', () => import('./commands/reviews.js')],
  ],
  'Read a trace:': [
    ['explain', "Show the causes behind a step's result", () => import('./commands/explain.js')],
    ['timing', "Show a run's waits and its critical path", () => import('./commands/timing.js')],
    ['bottlenecks', 'Rank the steps that hold a workflow up', () => import('./commands/bottlenecks.js')],
    ['graph', "Draw a workflow's graph, in Mermaid", () => import('./commands/graph.js')],
    ['handoffs', 'List or draw who hands work to whom', () => import('./commands/handoffs.js')],
    ['export', 'Write a run as xAPI or Mermaid, or push it', () => import('./commands/export.js')],
  ],
  'Notice:': [
    ['sources', "List or publish sources' current versions", () => import('./commands/sources.js')],
    ['deviations', 'Search, export and resolve deviations', () => import('./commands/deviations.js')],
    ['drift', 'List agents whose instances have drifted', () => import('./commands/drift.js')],
    ['snapshots', "Show what each of a run's results rested on", () => import('./commands/snapshots.js')],
  ],
  'Audit:': [
    ['routes', "List routes, or promote a trial's candidate", () => import('./commands/routes.js')],
    ['audit', 'Tell real differences from noise, and find wasted work', () => import('./commands/audit.js')],
    ['playbooks', 'Export, verify or import a frozen workflow', () => import('./commands/playbooks.js')],
    ['validate', "Try a workflow on this fleet's agents", () => import('./commands/validate.js')],
  ],
  'Stop and correct:': [
    ['freeze', 'Freeze a run, an agent or the namespace', () => import('./commands/freeze.js')],
    ['freezes', 'List the freezes that stand', () => import('./commands/freezes.js')],
    [
      'controls',
      'Show what holds a run, and what can be done to a step',
      () => import('./commands/controls.js'),
    ],
    ['takeover', "Change a frozen run's steps, and compare", () => import('./commands/takeover.js')],
    ['resume', 'Lift a freeze', () => import('./commands/resume.js')],
    ['evidence', 'List, export or verify what freezes sealed', () => import('./commands/evidence.js')],
    ['rewind', 'Do part of a run again, as a new run', () => import('./commands/rewind.js')],
    ['recall', 'List or rewind the runs that used a bad source', () => import('./commands/recall.js')],
  ],
  'Messages:': [
    ['mail', 'List mailboxes; send, read or answer mail', () => import('./commands/mail.js')],
    ['topics', 'List subscriptions; publish or read messages', () => import('./commands/topics.js')],
    ['threads', "List, show or archive an agent's threads", () => import('./commands/threads.js')],
  ],
  'Personal data:': [
    ['reveal', 'Show a private run unmasked, and record why', () => import('./commands/reveal.js')],
    ['erase', "Erase a subject's runs, for good", () => import('./commands/erase.js')],
    ['keys', 'Generate, count or rotate the master keys', () => import('./commands/keys.js')],
  ],
  'The fleet:': [
    ['status', 'Show how much the namespace holds', () => import('./commands/status.js')],
    ['doctor', 'Check the deployment, and say how to mend it', () => import('./commands/doctor.js')],
    ['bench', 'Load the deployment, and measure it', () => import('./commands/bench.js')],
    ['agents', 'List agents, with their gates and breakers', () => import('./commands/agents.js')],
    ['boundaries', 'List failure boundaries', () => import('./commands/boundaries.js')],
    ['incidents', 'List incidents, with their first causes', () => import('./commands/incidents.js')],
    ['schedules', 'List schedules', () => import('./commands/schedules.js')],
    ['parked', 'List, show, resend or drop parked messages', () => import('./commands/parked.js')],
  ],
  'Access:': [
    ['tokens', 'List, create or revoke API tokens', () => import('./commands/tokens.js')],
    ['whoami', 'Show whom the token stands for, and what it may do', () => import('./commands/whoami.js')],
    ['actions', 'List what operators did and why, and denials', () => import('./commands/actions.js')],
  ],
  'One service each:': [
    ['coordinator', 'Run a coordinator', () => import('./commands/coordinator.js')],
    ['gateway', 'Run a gateway for the agents in a folder', () => import('./commands/gateway.js')],
    ['watchdog', 'Run a watchdog', () => import('./commands/watchdog.js')],
  ],
};
