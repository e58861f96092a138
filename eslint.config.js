import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/", "src/commands/serve/page/uplot/"] },
  js.configs.recommended,
  { languageOptions: { globals: { ...globals.browser, uPlot: "readonly" } } },
  { files: ["tests/**"], languageOptions: { globals: globals.node } },
];
