// For all of the project's JavaScript. scripts/lint runs it from the top folder.
import js from '@eslint/js';
import globals from 'globals';

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: 'error',
      'max-len': ['error', 100],
      'no-var': 'error',
      'prefer-const': 'error',
      // Names come from the traced process, and must stay text.
      'no-restricted-properties': ['error',
        ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({ property }))],
    },
  },
  { files: ['tests/readers/*.js'], languageOptions: { globals: globals.node } },
];
