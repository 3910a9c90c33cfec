/** A lib may import only from the layers before its own. */
const LAYERS = [
  ['contracts', 'clock'],
  ['definitions'],
  ['engine'],
  ['insight'],
  ['store', 'bus'],
  ['control', 'worker'],
  ['local', 'service'],
  ['sdk'],
];
const APPS = ['coordinator', 'agent-gateway', 'watchdog'];
const PURE = ['contracts', 'definitions', 'engine', 'insight'];
const IMPURE = ['node:*', 'node:*/*', '!node:crypto', '!node:util', '!node:assert', '!node:assert/*'];
const TESTS = ['**/*.spec.ts', '**/*.fixture.ts', 'test/support/**'];

const forbid = (regex, message) => ({ regex, message });
const acrossFolders = forbid('^\\.\\./.*/src/', 'Reach another lib or app by its #name.');
const redis = forbid('^(#store|#control|ioredis)$', "An agent's host never talks to Redis.");

function importRules(lib, layer) {
  const above = [...LAYERS.slice(layer).flat(), ...APPS];
  return [
    acrossFolders,
    forbid(`^#(${above.join('|')})$`, `Imports point left: ${lib} may use only the layers before it.`),
    ...(lib === 'service' ? [] : [forbid('^@nestjs/', 'Nest belongs in the apps and in libs/service.')]),
    ...(lib === 'worker' ? [redis] : []),
    ...(PURE.includes(lib) ? [{ group: IMPURE, message: `${lib} is pure: no I/O.` }] : []),
  ];
}

/** Besides the rules for correctness, which are on as a whole. */
const STRICT = [
  'no-case-declarations',
  'no-fallthrough',
  'no-prototype-builtins',
  'no-array-constructor',
  'no-empty',
  'no-regex-spaces',
  'no-var',
  'no-unexpected-multiline',
  'preserve-caught-error',
  'no-useless-constructor',
  'no-useless-assignment',
  'prefer-const',
  'prefer-rest-params',
  'prefer-spread',
  'typescript/ban-ts-comment',
  'typescript/no-deprecated',
  'typescript/no-misused-promises',
  'typescript/no-mixed-enums',
  'typescript/no-unsafe-function-type',
  'typescript/only-throw-error',
  'typescript/prefer-promise-reject-errors',
  'typescript/related-getter-setter-pairs',
  'typescript/no-dynamic-delete',
  'typescript/no-empty-object-type',
  'typescript/no-invalid-void-type',
  'typescript/no-namespace',
  'typescript/no-require-imports',
  'typescript/prefer-literal-enum-member',
  'typescript/use-unknown-in-catch-callback-variable',
  'typescript/no-generated-empty-object-type',
  'typescript/no-non-null-asserted-nullish-coalescing',
  'typescript/no-unnecessary-boolean-literal-compare',
  'typescript/no-unnecessary-template-expression',
  'typescript/no-unnecessary-type-arguments',
  'typescript/no-unnecessary-type-assertion',
  'typescript/no-unnecessary-type-constraint',
  'typescript/no-unnecessary-type-conversion',
  'typescript/no-unnecessary-type-parameters',
  'typescript/no-unsafe-class-instance-assignment',
  'typescript/no-unsafe-enum-assignment',
  'typescript/no-unsafe-enum-comparison',
  'typescript/no-unnecessary-condition',
  'typescript/prefer-reduce-type-parameter',
  'typescript/prefer-return-this-type',
  'typescript/unified-signatures',
];

/** Tests are linted for mistakes, such as a promise left floating, but need no types. */
const NEED_TYPES = [
  'typescript/no-explicit-any',
  'typescript/no-non-null-assertion',
  'typescript/no-unsafe-argument',
  'typescript/no-unsafe-assignment',
  'typescript/no-unsafe-call',
  'typescript/no-unsafe-member-access',
  'typescript/no-unsafe-return',
  'typescript/require-await',
  'typescript/restrict-plus-operands',
  'typescript/restrict-template-expressions',
  'typescript/require-array-sort-compare',
];

const setAll = (rules, level) => Object.fromEntries(rules.map((rule) => [rule, level]));

const restrictImports = (files, patterns) => ({
  files: [files],
  rules: { 'no-restricted-imports': ['error', { patterns }] },
});

export default {
  plugins: ['typescript'],
  categories: { correctness: 'error' },
  options: { typeAware: true },
  rules: {
    ...setAll([...STRICT, ...NEED_TYPES], 'error'),
    // It takes a call on another instance of the same class for no use.
    'no-unused-private-class-members': 'off',
    'no-unused-vars': ['error', { ignoreRestSiblings: true, argsIgnorePattern: '^_' }],
    'typescript/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
    'typescript/no-extraneous-class': ['error', { allowWithDecorator: true }],
    'typescript/restrict-template-expressions': ['error', { allowNumber: true }],
    'typescript/return-await': ['error', 'error-handling-correctness-only'],
    'typescript/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
  },
  overrides: [
    ...LAYERS.flatMap((libs, layer) =>
      libs.map((lib) => restrictImports(`libs/${lib}/**`, importRules(lib, layer))),
    ),
    restrictImports('libs/sdk/src/nest/**', [acrossFolders, redis]),
    restrictImports('apps/**', [acrossFolders]),
    restrictImports('apps/console/**', [
      acrossFolders,
      forbid(
        `^#(${[...LAYERS.slice(1).flat(), ...APPS].join('|')})`,
        'The console uses the public API alone.',
      ),
    ]),
    restrictImports('apps/agent-gateway/**', [acrossFolders, redis]),
    {
      files: ['apps/**', 'libs/**'],
      rules: {
        'no-restricted-globals': [
          'error',
          ...['setTimeout', 'setInterval', 'setImmediate'].map((name) => ({
            name,
            message: 'Take a Clock.',
          })),
        ],
        'no-restricted-properties': [
          'error',
          { object: 'Date', property: 'now', message: 'Take a Clock.' },
          { object: 'Math', property: 'random', message: 'Take a Random.' },
        ],
      },
    },
    {
      files: ['libs/clock/**', 'apps/console/**', ...TESTS],
      rules: setAll(['no-restricted-globals', 'no-restricted-properties'], 'off'),
    },
    { files: TESTS, rules: setAll(['no-restricted-imports'], 'off') },
    { files: [...TESTS, '**/*.{js,cjs,mjs}'], rules: setAll(NEED_TYPES, 'off') },
    {
      files: ['**/*.{js,cjs,mjs}'],
      rules: setAll(['typescript/no-misused-promises'], 'off'),
    },
  ],
};
