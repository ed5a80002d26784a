import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["build/"] },
  js.configs.recommended,
  { files: ["tests/**", "bench/**"], languageOptions: { globals: globals.node } },
  { files: ["src/report/page/**"], languageOptions: { globals: globals.browser } },
];
