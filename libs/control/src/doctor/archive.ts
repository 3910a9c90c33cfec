import { type DoctorFinding, messageOf } from '#contracts';
import { INDEX } from '#engine';
import type { Archive } from '#store';
import type { Space } from '../commit/space.js';
import { fail, ok, version, warn } from './findings.js';
import type { Embedder } from '../search/embedder.js';

const LEAST_VERSION = '14';
const LONG_BACKLOG = 1000;

/** What the doctor has to say of the archive. Nothing, where there is none. */
export async function archiveFindings(space: Space): Promise<DoctorFinding[]> {
  const { archive, embedder } = space.commons.surroundings;
  if (!archive) return [];
  if (archive.isBlank)
    return [ok('archive', 'The archive is embedded, and is made when it is first needed.')];
  try {
    const report = await archive.inspect();
    const remedy = 'Make a database with `createdb --encoding UTF8 --template template0`.';
    return [
      report.encoding === 'UTF8'
        ? version('archive', 'PostgreSQL', report.version, LEAST_VERSION)
        : fail('archive', `The archive's encoding is ${report.encoding}.`, remedy),
      ...(await backlog(space)),
      ...(embedder ? [await vectors(archive, embedder)] : []),
    ];
  } catch (error) {
    const remedy = 'Check the server, and MUSTER_ARCHIVE_URL. Closed runs stay in Redis meanwhile.';
    return [fail('archive', messageOf(error), remedy)];
  }
}

async function backlog({ store }: Space): Promise<DoctorFinding[]> {
  const check = 'archive-backlog';
  // That Redis is down is another finding.
  const [waiting, setAside] = await store.counts([INDEX.unarchived, INDEX.setAside]).catch(() => []);
  if (waiting === undefined || setAside === undefined) return [];
  const found = `${waiting} closed runs wait for the archive, and ${setAside} are set aside.`;
  if (waiting > LONG_BACKLOG)
    return [warn(check, found, 'Make sure that the watchdogs have MUSTER_ARCHIVE_URL.')];
  if (setAside === 0) return [ok(check, found)];
  const remedy = `A private run is archived only if it is encrypted: set MUSTER_ENCRYPTION_KEYS. The watchdog's log names any other.`;
  return [warn(check, found, remedy)];
}

async function vectors(archive: Archive, embedder: Embedder): Promise<DoctorFinding> {
  const check = 'archive-vectors';
  try {
    if (!(await archive.prepareVectors()))
      return warn(check, 'The archive has no pgvector.', 'Install it, or unset MUSTER_EMBEDDINGS_URL.');
    const [vector] = await embedder.embed(['muster doctor']);
    return ok(check, `pgvector, with ${vector?.length ?? 0} dimensions from ${embedder.model}.`);
  } catch (error) {
    const remedy = 'Check the MUSTER_EMBEDDINGS_ settings, and that `create extension vector` has been run.';
    return warn(check, messageOf(error), remedy);
  }
}
