import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import typescript from "typescript-eslint";

// `npm run lint` runs ESLint from the repository's root, because it ignores files outside its working directory.
export default defineConfig(
  globalIgnores(["playwright/test-results", "playwright/playwright-report"]),
  js.configs.recommended,
  typescript.configs.strictTypeChecked,
  {
    languageOptions: { parserOptions: { project: "tsconfig.json", tsconfigRootDir: import.meta.dirname } },
    rules: {
      // tsc already reports undefined names, and it knows the browser's globals.
      "no-undef": "off",
      // Prettier wraps code, but not comments or strings.
      "max-len": ["error", { code: 120 }],
      "no-cond-assign": ["error", "always"],
      "no-multi-assign": "error",
      curly: ["error", "multi-line"],
      "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
    },
  },
);
