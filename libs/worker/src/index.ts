export { TaskError, type TaskErrorOptions } from '#contracts';
export type { AgentHandler, Letter, Subtask, Task, TaskMail, TaskTopics, WaitOptions } from './agent.js';
export type { Outcome, SkipReason, WorkerLimits, WorkerObserver } from './context.js';
export { LAST_REPLIES_MS, Worker, type WorkerOptions } from './worker.js';
export { WorkerGroup, type WorkerGroupOptions } from './worker-group.js';
export type { BlobSource } from './blob-transfer.js';
export type { TaskBlobs } from './task-blobs.js';
export type { TaskTrace, ToolReport } from './records.js';
