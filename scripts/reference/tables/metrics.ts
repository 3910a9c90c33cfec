import { type ListedMetric, listMetrics } from '../metrics.js';
import { code, type Table, type Tables } from '../table.js';

const HEADING = ['Metric', 'Type', 'Labels', 'Meaning'];

function rowOf({ name, type, labels, help, buckets }: ListedMetric): string[] {
  const words = Object.entries(labels).flatMap(([label, fixed]) =>
    fixed ? `_${label}_: ${fixed.map(code).join(', ')}.` : [],
  );
  const range = buckets ? [`Buckets from ${buckets[0]} to ${buckets.at(-1)}.`] : [];
  return [code(name), type, Object.keys(labels).join(', '), [help, ...range, ...words].join(' ')];
}

export const tables: Tables = () => {
  const sections: Record<string, Table> = {};
  for (const metric of listMetrics()) (sections[metric.section] ??= [HEADING]).push(rowOf(metric));
  return sections;
};
