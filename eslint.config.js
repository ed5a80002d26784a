import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["build/"] },
  js.configs.recommended,
  { files: ["tests/**", "bench/**"], languageOptions: { globals: globals.node } },
  {
    files: ["src/report/page/**", "tests/fixtures/electron/src/renderer/**", "tests/fixtures/site/**"],
    languageOptions: { globals: globals.browser },
  },
  { files: ["bridges/browser/**"], languageOptions: { globals: globals.browser, sourceType: "script" } },
];
