import { Fragment, type ReactNode, useEffect, useId, useRef } from 'react';
import { Link, useSearchParams } from 'react-router';

interface PageProps {
  title: string;
  /** Beside the title. */
  badges?: ReactNode;
  /** Under it. */
  about?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, badges, about, actions, children }: PageProps) {
  const heading = useRef<HTMLHeadingElement>(null);
  // As a page load would, this tells a screen reader where it is and puts the keyboard at the start.
  useEffect(() => heading.current?.focus(), []);
  return (
    <div className="stack">
      <title>{`${title} · Muster`}</title>
      <header className="page-head">
        <div>
          <div className="row">
            <h1 ref={heading} tabIndex={-1}>
              {title}
            </h1>
            {badges}
          </div>
          {about && <p className="muted">{about}</p>}
        </div>
        <div className="row">{actions}</div>
      </header>
      {children}
    </div>
  );
}

export function Card({
  title,
  actions,
  children,
}: {
  title?: string;
  actions?: ReactNode;
  children: ReactNode;
}) {
  const id = useId();
  return (
    <section className="card" aria-labelledby={title && id}>
      {title && (
        <header>
          <h2 id={id}>{title}</h2>
          {actions && <div className="row">{actions}</div>}
        </header>
      )}
      <div className="card-body stack">{children}</div>
    </section>
  );
}

/** Leaves out what is undefined. */
export function Facts({ of }: { of: Record<string, ReactNode> }) {
  return (
    <dl className="facts">
      {Object.entries(of).map(
        ([name, value]) =>
          value !== undefined && (
            <Fragment key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </Fragment>
          ),
      )}
    </dl>
  );
}

/** Shows one of several views. Which one is held in the URL, as `?view=`. */
export function Tabs({
  label,
  views,
}: {
  label: string;
  views: Record<string, { title: string; content: ReactNode }>;
}) {
  const [query] = useSearchParams();
  const entries = Object.entries(views);
  const [shown, view] = entries.find(([name]) => name === query.get('view')) ?? entries[0] ?? [];
  const linkTo = (name: string): string =>
    `?${new URLSearchParams({ ...Object.fromEntries(query), view: name }).toString()}`;
  return (
    <>
      <nav className="tabs" aria-label={label}>
        {entries.map(([name, { title }]) => (
          <Link key={name} to={linkTo(name)} replace aria-current={name === shown ? 'true' : undefined}>
            {title}
          </Link>
        ))}
      </nav>
      <Fragment key={shown}>{view?.content}</Fragment>
    </>
  );
}
