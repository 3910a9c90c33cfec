// As #cli/input: the test kit reads a project's definitions just as the commands do.
export { readDefinitionFiles } from './definition-files.js';
export { bareAgents, definitionsIn, impliedFiles } from './implied-definitions.js';
