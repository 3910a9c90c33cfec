import { type ReactNode, useEffect, useRef } from 'react';
import { Card } from '../../ui/index.js';

interface PanelProps {
  title: string;
  onClose: () => void;
  children: ReactNode;
}

/** One item of a list, opened beside it. The keyboard goes to it, and back to where it was. */
export function Panel({ title, onClose, children }: PanelProps) {
  const frame = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const opener = document.activeElement;
    frame.current?.focus();
    return () => {
      if (opener instanceof HTMLElement && document.activeElement === document.body) opener.focus();
    };
  }, []);
  const close = (
    <button className="quiet" onClick={onClose}>
      Close
    </button>
  );
  return (
    <div ref={frame} className="audit-panel" tabIndex={-1}>
      <Card title={title} actions={close}>
        {children}
      </Card>
    </div>
  );
}
