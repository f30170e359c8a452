import js from "@eslint/js";
import globals from "globals";

const MARKUP_PARSERS = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe"];

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: "error",
      "prefer-const": "error",
      "no-restricted-properties": ["error", ...MARKUP_PARSERS.map((property) => ({ property }))],
    },
  },
  { files: ["browser-tests/*.js"], languageOptions: { globals: globals.node } },
];
