import { useVirtualizer } from '@tanstack/react-virtual';
import { type CSSProperties, type ReactNode, useRef } from 'react';

interface RowsProps<Row> {
  label: string;
  rows: readonly Row[];
  /** Of each row, in pixels. */
  height: number;
  /** Stays in view above the rows. */
  head?: ReactNode;
  className?: string;
  style?: CSSProperties;
  children: (row: Row) => ReactNode;
}

/** A list of any length, of which only the rows in view are drawn. */
export function Rows<Row>({ label, rows, height, head, className = '', style, children }: RowsProps<Row>) {
  const frame = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: rows.length,
    getScrollElement: () => frame.current,
    estimateSize: () => height,
    overscan: 6,
  });
  return (
    <div
      ref={frame}
      className={`run-rows ${className}`}
      style={style}
      role="group"
      aria-label={label}
      tabIndex={0}
    >
      {head && <div className="run-rows-head">{head}</div>}
      <ol style={{ height: list.getTotalSize() }}>
        {list.getVirtualItems().map(({ index, start }) => (
          <li key={index} style={{ height, top: start }} aria-posinset={index + 1} aria-setsize={rows.length}>
            {children(rows[index] as Row)}
          </li>
        ))}
      </ol>
    </div>
  );
}
