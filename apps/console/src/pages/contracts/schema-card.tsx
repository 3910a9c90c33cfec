import type { ContractView } from '#contracts';
import { Badge, Card, Notice, Table, Value } from '../../ui/index.js';
import { fieldsOf, MAX_FIELDS, type SchemaField } from './schema-fields.js';
import { Sunset } from './versions.js';

interface SchemaProps {
  side: 'input' | 'output';
  version: ContractView;
  /** The version before it, against which new and changed fields are marked. */
  earlier: ContractView | undefined;
}

const termsOf = ({ type, isRequired, rules }: SchemaField): string =>
  JSON.stringify([type, isRequired, rules]);

export function SchemaCard({ side, version, earlier }: SchemaProps) {
  const fieldsIn = (one: ContractView) => fieldsOf(one[side] ?? true, side);
  const fields = fieldsIn(version);
  const before = new Map((earlier ? fieldsIn(earlier) : fields).map((field) => [field.key, field]));
  const keys = new Set(fields.map(({ key }) => key));
  const isCut = fields.length === MAX_FIELDS || before.size === MAX_FIELDS;
  const pathOf = ({ path }: SchemaField): string => [side, ...path].join('.');
  const gone = [...before.values()].filter(({ key }) => !keys.has(key)).map(pathOf);
  const sensitive = version.sensitive?.filter((path) => path.split('.')[0] === side) ?? [];
  const listed = new Set(fields.map(pathOf));
  const unlisted = sensitive.filter((path) => !listed.has(path));

  function marksOf(field: SchemaField) {
    const was = before.get(field.key);
    const change = was ? termsOf(was) !== termsOf(field) && 'changed' : !isCut && 'new';
    const deprecation = version.deprecated?.find((one) => one.field === pathOf(field));
    return (
      <span className="row">
        {field.isRequired && <Badge>required</Badge>}
        {sensitive.includes(pathOf(field)) && <Badge tone="frozen">sensitive</Badge>}
        {deprecation && <Sunset of={deprecation} />}
        {change && (
          <Badge tone="good">
            {change} since {earlier?.version}
          </Badge>
        )}
      </span>
    );
  }

  return (
    <Card title={side === 'input' ? 'What it takes' : 'What it gives'}>
      <div className="contracts-schema">
        <Table
          label={`Fields of the ${side}`}
          rows={fields}
          keyOf={({ key }) => key}
          empty={null}
          columns={[
            {
              title: 'Field',
              cell: (field) => (
                <span
                  className="contracts-field"
                  style={{ marginLeft: `${field.depth * 1.125}rem` }}
                  title={pathOf(field)}
                >
                  {field.label === field.path.at(-1) ? <code>{field.label}</code> : <em>{field.label}</em>}
                </span>
              ),
            },
            { title: 'Type', cell: ({ type }) => type },
            { title: 'Marks', cell: marksOf },
            {
              title: 'Rules',
              cell: ({ rules, description }) => (
                <span className="contracts-lines">
                  {rules.join('; ')}
                  {description && <small>{description}</small>}
                </span>
              ),
            },
          ]}
        />
      </div>
      {fields.length === MAX_FIELDS && (
        <Notice tone="plain">These are the first {MAX_FIELDS} fields. The JSON Schema has them all.</Notice>
      )}
      {gone.length > 0 && !isCut && (
        <p>
          No longer listed since {earlier?.version}: <code>{[...new Set(gone)].join(', ')}</code>
        </p>
      )}
      {unlisted.length > 0 && (
        <p>
          Also sensitive: <code>{unlisted.join(', ')}</code>
        </p>
      )}
      {version[side] !== undefined && (
        <details>
          <summary className="muted">As JSON Schema</summary>
          <Value label={`JSON Schema of the ${side}`} value={version[side]} />
        </details>
      )}
    </Card>
  );
}
