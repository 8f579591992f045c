import { expect } from "@playwright/test";
import { githubAPI, submit, type PullRequest } from "../support/demo";
import { phaseOf, signIn, test } from "../support/fixtures";

test("an admin tests the setup steps, and approves a push that the settings hold", async ({ page, startDemo }) => {
  const demo = await startDemo();
  const settings = `${demo.url}/settings/repos/${demo.repository}`;
  await signIn(page, demo.signInLink);
  await page.goto(`${settings}/environment`);
  await page.getByRole("button", { name: "Test setup" }).click();
  await expect(phaseOf(page)).toHaveText("Closed");
  await expect(page.locator("#task-head")).toContainText("The setup steps passed.");
  await page.locator("#timeline summary", { hasText: "Check the shell" }).click();
  await expect(page.locator("#timeline")).toContainText("The commands parse.");

  await page.goto(settings);
  await page.getByLabel("Pushes wait for a writer's approval").selectOption("Always");
  await page.getByRole("button", { name: "Save the repository" }).click();
  await page.goto((await submit(demo, demo.scenarios.fix)).html_url);
  await expect(page.locator("#push-approval")).toContainText("approval of every push");
  expect(await githubAPI<PullRequest[]>(demo, "/pulls")).toEqual([]);
  await page.getByRole("button", { name: "Approve and push" }).click();
  await expect(phaseOf(page)).toHaveText("Ready for review");
  expect(await githubAPI<PullRequest[]>(demo, "/pulls")).toHaveLength(1);
});
