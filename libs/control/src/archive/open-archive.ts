import { type Archive, ServerDatabase, SqlArchive } from '#store';
import type { Connections } from '../connections.js';
import { Embedder } from '../search/embedder.js';

export interface ArchiveSettings {
  archiveUrl?: string | undefined;
  embeddingsUrl?: string | undefined;
  embeddingsModel?: string | undefined;
  embeddingsKey?: string | undefined;
}

/** Connects to nothing yet. `close` ends only what it made. */
export function openArchive(
  service: string,
  { settings, logger, archive: given }: Connections & { settings: ArchiveSettings },
): { archive: Archive | undefined; embedder: Embedder | undefined; close: () => Promise<void> } {
  const { archiveUrl, embeddingsUrl: url, embeddingsModel: model, embeddingsKey: key } = settings;
  const own =
    archiveUrl && !given
      ? new SqlArchive(new ServerDatabase(archiveUrl, `muster ${service}`), logger)
      : undefined;
  const embedder = url && model ? new Embedder({ url, model, key }) : undefined;
  return {
    archive: given ?? own,
    embedder,
    async close() {
      embedder?.close();
      await own?.close();
    },
  };
}
