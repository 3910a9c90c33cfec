import { ConfigurableModuleBuilder } from '@nestjs/common';
import type { WorkerOptions } from '../worker/start-worker.js';

/** A worker's options. By default it logs through Nest's logger. */
export interface MusterModuleOptions extends Partial<WorkerOptions> {
  /** Made by `defineAgent`, and served besides the decorated methods. */
  agents?: WorkerOptions['agents'];
}

export const { ConfigurableModuleClass, MODULE_OPTIONS_TOKEN } =
  new ConfigurableModuleBuilder<MusterModuleOptions>().setClassMethodName('forRoot').build();
