import { useMutation } from '@tanstack/react-query';
import { download } from '../../api/index.js';
import { Notice } from '../../ui/index.js';

export function ExportButton({ label, route, file }: { label: string; route: string; file: string }) {
  const { mutate, error } = useMutation({ mutationFn: () => download(route, file) });
  return (
    <>
      <button type="button" onClick={() => mutate()}>
        {label}
      </button>
      {error && <Notice tone="bad">{error.message}</Notice>}
    </>
  );
}
