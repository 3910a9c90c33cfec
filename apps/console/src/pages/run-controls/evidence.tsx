import { download, path, useAction, useRole } from '../../api/index.js';

/** The file is the API's answer byte for byte, so its seal holds. */
export function EvidenceButton({ freeze }: { freeze: number }) {
  const file = `evidence-${freeze}.json`;
  const { mutate, error, isSuccess } = useAction(() => download(path`/evidence/${freeze}`, file));
  if (!useRole('viewer')) return null;
  return (
    <div className="controls-evidence">
      <button onClick={() => mutate(undefined)}>Download evidence</button>
      {error && <small role="alert">{error.message}</small>}
      {isSuccess && (
        <small>
          Check its seal: <code>muster evidence verify {file}</code>
        </small>
      )}
    </div>
  );
}
