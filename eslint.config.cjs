// `make lint` installs these modules outside the tree, and names their folder in NODE_PATH.
const css = require("@eslint/css").default;
const js = require("@eslint/js");
const globals = require("globals");

module.exports = [
  { ignores: ["build/", "testdata/"] },
  {
    files: ["**/*.{js,cjs,mjs}"],
    rules: js.configs.recommended.rules,
    languageOptions: { globals: { ...globals.browser, ...globals.node } },
  },
  {
    files: ["**/*.css"],
    language: "css/css",
    plugins: { css },
    rules: {
      ...css.configs.recommended.rules,
      "css/no-invalid-properties": ["error", { allowUnknownVariables: true }],
      "css/use-baseline": "off",
    },
  },
];
