import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { defineConfig } from "@playwright/test";

function findChromium(): string {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const candidates = ["chromium", "chromium-browser"].flatMap((name) => folders.map((folder) => join(folder, name)));
  const found = process.env.CHROMIUM_PATH ?? candidates.find(existsSync);
  if (!found) throw new Error("Chromium is not on PATH. Install it, or set CHROMIUM_PATH.");
  return found;
}

export default defineConfig({
  projects: [
    { name: "sdk", testDir: "sdk", timeout: 30_000 },
    { name: "browser", testDir: "tests" },
  ],
  forbidOnly: true,
  retries: 0,
  workers: 2,
  reporter: "list",
  // Only a failing test waits this long, and a busy machine is several times slower than an idle one.
  timeout: 180_000,
  expect: { timeout: 30_000 },
  use: {
    launchOptions: { executablePath: findChromium(), args: ["--disable-gpu", "--disable-quic"] },
    screenshot: "only-on-failure",
  },
});
