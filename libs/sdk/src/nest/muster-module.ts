import { type DynamicModule, Module } from '@nestjs/common';
import { DiscoveryModule } from '@nestjs/core';
import { MusterWorker } from './muster-worker.js';
import { ConfigurableModuleClass, type MusterModuleOptions } from './options.js';

/**
 * Serves every method that has `@Agent`, in any module of the app. Import it once, by `forRoot` or `forRootAsync`.
 *
 * @example
 * imports: [MusterModule.forRoot()]
 */
@Module({ imports: [DiscoveryModule], providers: [MusterWorker], exports: [MusterWorker] })
export class MusterModule extends ConfigurableModuleClass {
  static override forRoot = (options: MusterModuleOptions = {}): DynamicModule => super.forRoot(options);
}
