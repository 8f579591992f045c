import { expect } from "@playwright/test";
import { type Details, handoffAPI, promptOf } from "../support/demo";
import { phaseOf, signIn, test, untilLive } from "../support/fixtures";

/** Adds the sample repository again, as the plain git remote another/clone. */
function addClone(demo: Details, settings: object = {}): Promise<unknown> {
  return handoffAPI(demo, "/repos", {
    name: "another/clone",
    git_url: `${demo.github.url}/${demo.repository}.git`,
    git_token: demo.github.machineToken,
    ...settings,
  });
}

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
  await addClone(demo);
  await page.goto(`${demo.url}/settings/repos/another/clone`);
  const command = page.getByLabel("Check command").first();
  await expect(command).toHaveValue("");
  await page.getByRole("button", { name: "Add sh tests/run.sh" }).click();
  await expect(command).toHaveValue("sh tests/run.sh");
});

test("review opens while further evidence is pending, and closing the task ends it", async ({ page, startDemo }) => {
  const demo = await startDemo();
  await signIn(page, demo.signInLink);
  await addClone(demo, {
    // The new test fails on the base, where this check then hangs.
    checks: [{ name: "tests", run: "sh tests/run.sh || sleep 500" }],
  });
  const task = await handoffAPI<{ id: string; html_url: string }>(demo, "/agents/repos/another/clone/tasks", {
    prompt: promptOf(demo.scenarios.fix),
  });
  await untilLive(page, () => page.goto(task.html_url));
  await expect(phaseOf(page)).toHaveText("Ready for review");
  await expect(page.locator("#checks")).toContainText("Further evidence is pending.");
  await expect(page.locator("#review")).toContainText("Not verified yet.");

  await handoffAPI(demo, `/agents/tasks/${task.id}/close`, {});
  await expect(page.locator("#checks")).toContainText("closed before further evidence was gathered");
});
