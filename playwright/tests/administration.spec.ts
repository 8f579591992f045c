import { AxeBuilder } from "@axe-core/playwright";
import { expect, type Page } from "@playwright/test";
import { execFileSync } from "node:child_process";
import { createServer } from "node:http";
import { handoffAPI, submit } from "../support/demo";
import { signIn, test } from "../support/fixtures";
import { listen } from "../support/listen";

test.use({ timezoneId: "Pacific/Auckland" });

async function expectAccessible(page: Page): Promise<void> {
  const { violations } = await new AxeBuilder({ page }).options({ resultTypes: ["violations"] }).analyze();
  expect(violations.filter(({ impact }) => impact === "serious" || impact === "critical")).toEqual([]);
}

test("an admin schedules work in a plain git repository, renames it and removes it", async ({ page, startDemo }) => {
  const demo = await startDemo();
  const remote = test.info().outputPath("backups");
  execFileSync("git", ["init", "-q", "-b", "main", remote]);
  const author = ["-c", "user.name=Ada", "-c", "user.email=ada@example.com"];
  execFileSync("git", ["-C", remote, ...author, "commit", "-q", "--allow-empty", "-m", "Start"]);
  await handoffAPI(demo, "/repos", { name: "ops/backups", git_url: remote });
  await signIn(page, demo.signInLink);
  await page.goto(`${demo.url}/tasks/new`);
  const pullRequest = page.getByLabel("Open a draft pull request");
  await page.getByLabel("Repository", { exact: true }).selectOption("ops/backups");
  await expect(pullRequest).toBeHidden();
  await page.getByLabel("Repository", { exact: true }).selectOption(demo.repository);
  await expect(pullRequest).toBeVisible();

  await page.goto(`${demo.url}/settings/repos/ops/backups/automations`);
  await expect(page.getByLabel("Time zone")).toHaveValue("Pacific/Auckland");
  await expect(page.locator("datalist option[value='Europe/Berlin']")).toHaveCount(1);
  await page.getByLabel("Name", { exact: true }).fill("Tidy");
  await page.getByLabel("Prompt").fill("Tidy up");
  await page.getByRole("button", { name: "Save the automation" }).press("Enter");
  await expect(page.getByText(/Owned by .* in Pacific\/Auckland/)).toBeVisible();
  await expectAccessible(page);

  await page.goto(`${demo.url}/settings/repos/ops/backups`);
  await page.getByLabel("Repository name").fill("ops/archive");
  await page.getByLabel("Repository name").press("Enter");
  await expect(page.getByText("The repository is saved.")).toBeVisible();
  await page.goto(`${demo.url}/settings/repos/ops/backups`);
  await expect(page).toHaveURL(/ops\/archive$/);
  await expectAccessible(page);

  page.once("dialog", (dialog) => void dialog.accept());
  await page.getByRole("button", { name: "Remove the repository" }).press("Enter");
  await expect(page.getByText("The repository is removed.")).toBeVisible();
  await page.goto(`${demo.url}/settings/audit`);
  await page.getByLabel("Words").fill("archive removed");
  await page.getByLabel("Words").press("Enter");
  await expect(page.locator(".ledger tbody tr")).toHaveText([/Repository removed/]);
  const from = page.getByLabel("From (UTC)");
  await from.focus();
  for (let stop = 0; stop < 3; stop++) await page.keyboard.press("Tab"); // The third is the calendar button.
  await expect(from).toHaveCSS("outline-style", "solid");
});

test("a notice that met a 404 is listed, and can be redelivered", async ({ page, startDemo }) => {
  let status = 404;
  const receiver = createServer((_, response) => response.writeHead(status, { connection: "close" }).end()).unref();
  const demo = await startDemo();
  await handoffAPI(demo, "/webhooks", { name: "Chat", url: await listen(receiver) });
  await submit(demo, demo.scenarios.fix);
  await signIn(page, demo.signInLink);
  const deliveries = page.getByRole("region", { name: "Latest deliveries" });
  await expect(async () => {
    await page.goto(`${demo.url}/settings/webhooks`);
    expect(await deliveries.textContent()).toMatch(/Failed[^]*404/);
  }).toPass();
  await expectAccessible(page);

  status = 200;
  await deliveries.getByRole("button", { name: "Redeliver" }).press("Enter");
  await expect(deliveries).toContainText(/Delivered[^]*2 attempts/);
  await page.goto(`${demo.url}/settings/audit`);
  await expect(page.getByText("Webhook redelivered")).toBeVisible();
  await expectAccessible(page);
  receiver.close();
});
