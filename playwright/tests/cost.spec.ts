import { expect } from "@playwright/test";
import { promptOf } from "../support/demo";
import { phaseOf, signIn, test, untilLive } from "../support/fixtures";

test("a task on a second model stops at its budget, goes on, and shows in insights", async ({ page, startDemo }) => {
  const demo = await startDemo();
  const press = (name: string) => page.getByRole("button", { name, exact: true }).click();
  const setBudget = async (dollars: string) => {
    await page.goto(`${demo.url}/settings/budgets`);
    await page.getByLabel("Dollars for a task").fill(dollars);
    await press("Save the budgets");
    await expect(page.getByRole("status")).toContainText("Saved");
  };
  await signIn(page, demo.signInLink);

  await page.goto(`${demo.url}/settings/budgets`);
  await expect(page.getByLabel("Dollars for a task")).toHaveValue("20");

  await page.goto(`${demo.url}/settings`);
  const adding = page.locator("details", { hasText: "Add a model" });
  await adding.getByText("Add a model").click();
  const fields = {
    "Model name": demo.model.name,
    "Base URL": demo.model.url,
    "API key": demo.model.key,
    "Name in Handoff": "dear",
    Input: "100",
    Output: "500",
  };
  for (const [label, value] of Object.entries(fields)) await adding.getByLabel(label).fill(value);
  await press("Test and save the model");
  await expect(page.getByText("$100.00 input and $500.00 output")).toBeVisible();
  await setBudget("0.01");

  await page.goto(`${demo.url}/tasks/new`);
  await expect(page.getByRole("radio", { name: "Release manager" })).toBeVisible();
  await page.getByLabel("Prompt").fill(promptOf(demo.scenarios.fix));
  await page.getByLabel("Model", { exact: true }).selectOption("dear");
  await untilLive(page, () => press("Start task"));
  await expect(page.locator("#report")).toContainText("The task has spent its budget of $0.01.");
  await expect(page.locator("#task-head")).toContainText(/Cost \$\d.* with dear/);
  const taskPage = page.url();

  await setBudget("");
  await untilLive(page, () => page.goto(taskPage));
  await press("Continue");
  await expect(phaseOf(page)).toHaveText("Ready for review");

  await page.getByRole("link", { name: "Insights" }).click();
  await expect(page.getByRole("row", { name: "A budget" })).toContainText("1");
  await page.getByRole("link", { name: "By model" }).click();
  await expect(page.getByRole("row", { name: "dear" })).toContainText("$");
});
