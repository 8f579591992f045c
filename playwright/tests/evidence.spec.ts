import { expect } from "@playwright/test";
import { handoffAPI } from "../support/demo";
import { phaseOf, signIn, test, untilLive } from "../support/fixtures";

test("a duplicate is started only on purpose, and its plan is revised and approved", async ({ page, startDemo }) => {
  const demo = await startDemo();
  await signIn(page, demo.signInLink);
  await handoffAPI(demo, `/agents/repos/${demo.repository}/tasks`, { prompt: "Tidy the stop words" });

  await page.goto(`${demo.url}/tasks/new`);
  await page.getByLabel("Prompt").fill("Please tidy the stop words.");
  await page.getByLabel("Plan first").selectOption("yes");
  await page.getByRole("button", { name: "Start task" }).click();
  const warning = page.getByRole("alert");
  await expect(warning.getByRole("link")).toHaveText("Tidy the stop words");
  await untilLive(page, () => warning.getByRole("button", { name: "Submit anyway" }).click());

  const plan = page.locator("#plan");
  await plan.getByLabel("Or say what should be different").fill("Keep them sorted");
  await untilLive(page, () => plan.getByRole("button", { name: "Ask for a new plan" }).click());
  await expect(plan.getByRole("heading")).toHaveText("The agent's revised plan needs approval");
  await plan.getByRole("button", { name: "Approve the plan" }).click();
  await expect(plan).toContainText("approved by");
  await expect(phaseOf(page)).toHaveText("Ready for review");
});

test("a suggested check is added with one click", async ({ page, startDemo }) => {
  const demo = await startDemo();
  await signIn(page, demo.signInLink);
  await handoffAPI(demo, "/repos", {
    name: "another/clone",
    git_url: `${demo.github.url}/${demo.repository}.git`,
    git_token: demo.github.machineToken,
  });
  await page.goto(`${demo.url}/settings/repos/another/clone`);
  const command = page.getByLabel("Check command").first();
  await expect(command).toHaveValue("");
  await page.getByRole("button", { name: "Add sh tests/run.sh" }).click();
  await expect(command).toHaveValue("sh tests/run.sh");
});
