export type {
  AgentView,
  Applied,
  AttemptView,
  BoundaryView,
  Budget,
  BulkCancelRequest,
  EventView,
  Failure,
  Finding,
  FleetStatus,
  IncidentView,
  InstanceView,
  InterruptRequest,
  Listed,
  MailboxView,
  MailReceipt,
  Mistake,
  Page,
  PageQuery,
  ParkedView,
  ProgressView,
  RejectedMessage,
  ReviewDecision,
  ReviewView,
  RunFilter,
  RunState,
  RunSummary,
  RunView,
  ScheduleView,
  StaleRun,
  StartRequest,
  StepState,
  StepView,
  SubscriptionView,
  TaskView,
//DROP
  ThreadSummary,
  ThreadView,
  TopicReceipt,
//DROP
  TraceReading,
//DROP
} from '#contracts';
export type { SendOptions } from './boards.js';
export * from './muster-client.js';
export { MusterError } from './muster-error.js';
export { everyItem } from './pages.js';
export type { FollowOptions } from './server-events.js';
