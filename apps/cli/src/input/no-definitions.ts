import { CliError } from '../errors.js';
import { nameOfSource } from './read-text.js';

export const noDefinitions = (paths: string[]): CliError =>
  new CliError('no-definitions', `Found no definitions in ${paths.map(nameOfSource).join(', ')}.`);
