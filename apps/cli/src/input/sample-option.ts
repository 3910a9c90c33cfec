import { Option } from 'commander';
import { wholeNumber } from '../options.js';

export const sampleOption = (): Option =>
  new Option('--limit <n>', 'read this many of the latest closed runs (default: 100)').argParser(
    wholeNumber(1, 1000),
  );
