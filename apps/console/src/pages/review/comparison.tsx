import { type ReactNode, useMemo, useState } from 'react';
import type { Json } from '#contracts';
import { MASK } from '#contracts/privacy';
import { Badge, count, Excerpt } from '../../ui/index.js';
import { type FieldPair, pairFields, splitAround } from './fields.js';
import './review.css';

const ROWS_AT_ONCE = 40;

/** A string keeps its quotes, since a space or a type may be all that differs. */
function Side({ value, other }: { value: Json | undefined; other: Json | undefined }) {
  if (value === undefined) return <em className="muted">absent</em>;
  if (value === MASK) return <Badge>masked</Badge>;
  if (typeof value !== 'string')
    return (
      <code>
        <Excerpt text={JSON.stringify(value)} />
      </code>
    );
  const [start, own, end] = splitAround(value, typeof other === 'string' && other !== MASK ? other : value);
  return (
    <code>
      "<Excerpt text={start} keeps={own || end ? 'end' : 'start'} />
      {own && (
        <mark>
          <Excerpt text={own} />
        </mark>
      )}
      <Excerpt text={end} />"
    </code>
  );
}

interface RowsProps {
  pairs: FieldPair[];
  columns: number;
  children: (pair: FieldPair) => ReactNode;
}

function Rows({ pairs, columns, children }: RowsProps) {
  const [shown, setShown] = useState(ROWS_AT_ONCE);
  return (
    <tbody>
      {pairs.slice(0, shown).map((pair, index) => (
        <tr key={index} className={pair.differs ? 'review-differs' : undefined}>
          <th scope="row">
            {pair.name || 'Whole value'} {pair.differs && <Badge tone="warn">differs</Badge>}
          </th>
          {children(pair)}
        </tr>
      ))}
      {pairs.length > shown && (
        <tr>
          <td colSpan={columns}>
            <button onClick={() => setShown(shown + 5 * ROWS_AT_ONCE)}>
              Show more of {count(pairs.length)} fields
            </button>
          </td>
        </tr>
      )}
    </tbody>
  );
}

interface ComparisonProps {
  label: string;
  titles: [string, string];
  expected: Json | undefined;
  actual: Json | undefined;
}

/** Two values side by side, field by field. Where there are too many to show at once, those that differ come first. */
export function Comparison({ label, titles, expected, actual }: ComparisonProps) {
  const pairs = useMemo(() => {
    const all = pairFields(expected, actual);
    return all.length > ROWS_AT_ONCE ? all.toSorted((a, b) => Number(b.differs) - Number(a.differs)) : all;
  }, [expected, actual]);
  return (
    <table className="review-fields review-two" aria-label={label}>
      <thead>
        <tr>
          {['Field', ...titles].map((title) => (
            <th key={title} scope="col">
              {title}
            </th>
          ))}
        </tr>
      </thead>
      <Rows pairs={pairs} columns={3}>
        {(pair) => (
          <>
            <td data-tone="good">
              <Side value={pair.expected} other={pair.actual} />
            </td>
            <td data-tone="bad">
              <Side value={pair.actual} other={pair.expected} />
            </td>
          </>
        )}
      </Rows>
    </table>
  );
}

/** One value: a text as it reads, and anything else field by field. */
export function Fields({ label, value }: { label: string; value: Json }) {
  const pairs = useMemo(() => pairFields(value, value), [value]);
  if (typeof value === 'string' && value !== MASK)
    return (
      <p className="review-prose">
        <Excerpt text={value} />
      </p>
    );
  return (
    <table className="review-fields" aria-label={label}>
      <Rows pairs={pairs} columns={2}>
        {({ actual }) => (
          <td>
            <Side value={actual} other={actual} />
          </td>
        )}
      </Rows>
    </table>
  );
}
