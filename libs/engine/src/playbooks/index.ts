export * from './playbook.js';
export * from './validations.js';
