import { systemClock as clock, systemRandom as random } from '#clock';
import { type ArchiveSettings, openArchive } from './archive/open-archive.js';
import { connect, type Connections, type Wanted } from './connections.js';
import type { Dependencies } from './dependencies.js';

type CommonSettings = Wanted['settings'] &
  ArchiveSettings &
  Pick<Dependencies, 'limits' | 'partitions' | 'encryptionKeys'>;

export interface OpenDependencies {
  dependencies: Dependencies;
  /** Closes what was opened here. The archive goes at once, so that work which waits for it is cut short. */
  closeAfter: (stopping: Promise<void>) => Promise<void>;
}

/** What a coordinator and a watchdog both stand on, by their settings and in real time. */
export async function openDependencies(
  service: string,
  options: Connections & { settings: CommonSettings },
): Promise<OpenDependencies> {
  const { logger, settings } = options;
  const { limits, partitions, encryptionKeys } = settings;
  const { store, bus, release } = await connect(service, options);
  const { archive, embedder, close: closeArchive } = openArchive(service, options);
  return {
    dependencies: {
      store,
      bus,
      archive,
      embedder,
      clock,
      random,
      logger,
      limits,
      partitions,
      encryptionKeys,
    },
    async closeAfter(stopping) {
      await Promise.all([stopping.finally(release), closeArchive()]);
    },
  };
}
