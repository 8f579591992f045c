import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "@playwright/test";
import { signIn, test } from "../support/fixtures";

test("a new repository shows its checks on main, and offers to write setup steps", async ({ page, startDemo }) => {
  const dir = test.info().outputPath("app");
  mkdirSync(dir, { recursive: true });
  writeFileSync(join(dir, "Makefile"), "test:\n\t@echo 12 tests passed\nlint:\n\t@echo no linter here; false\n");
  const git = (...args: string[]) =>
    execFileSync("git", ["-C", dir, "-c", "user.name=Test", "-c", "user.email=test@example.com", ...args]);
  git("init", "--initial-branch=main");
  git("add", ".");
  git("commit", "--message=Start");

  const demo = await startDemo();
  await signIn(page, demo.signInLink);
  await page.goto(`${demo.url}/settings`);
  await page.getByText("Add a repository").click();
  await page.getByLabel("Repository name").fill("another/app");
  await page.getByLabel("Git URL or path").fill(dir);
  await page.getByRole("button", { name: "Test and add the repository" }).click();
  await page.getByRole("link", { name: "See whether the checks of another/app pass" }).click();

  await expect(page.getByLabel("Check command").first()).toHaveValue("make test");
  const baseline = page.getByRole("region", { name: "Checks on main" });
  await expect(baseline.getByRole("status")).toHaveText("1 check failed on main.");
  await expect(baseline.getByText("no linter here")).toBeVisible();
  await baseline.getByText("Passed", { exact: true }).click();
  await expect(baseline.getByText("12 tests passed")).toBeVisible();

  await page.getByRole("button", { name: "Write setup steps" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toContainText("Write this repository's setup steps");
});
