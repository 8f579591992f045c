import { expect } from "@playwright/test";
import { handoffAPI, promptOf, submit } from "../support/demo";
import { phaseOf, signIn, test, untilLive } from "../support/fixtures";

test("a person picks a base, edits the plan, and sees a rewind from another tab", async ({ page, startDemo }) => {
  const demo = await startDemo();
  await signIn(page, demo.signInLink);
  await page.goto(`${demo.url}/tasks/new`);
  await page.getByLabel("Repository", { exact: true }).selectOption(demo.repository);
  await expect(page.getByLabel("Base branch")).toHaveAttribute("placeholder", "main");
  await expect(page.locator("#branch-options option").first()).toHaveAttribute("value", "main");
  await page.getByLabel("Prompt", { exact: true }).fill(promptOf(demo.scenarios.revise));
  await page.getByLabel("Plan first").selectOption("yes");
  await page.getByRole("button", { name: "Start task" }).click();

  const plan = page.locator("#plan");
  await plan.getByText("Edit the plan").click();
  await plan.getByLabel("Your version").fill("Add initials, and **nothing else**.");
  await plan.getByRole("button", { name: "Save the plan" }).click();
  await expect(plan.getByRole("heading")).toContainText("edited needs approval");
  await plan.getByText("Edit the plan").press("Enter");
  await plan.getByLabel("Your version").fill("Add initials, with a test.");
  await plan.getByRole("button", { name: "Save and approve" }).click();
  await expect(phaseOf(page)).toHaveText("Ready for review");
  await expect(page.locator("#timeline")).toContainText(/replaces yours:\s*Add initials, with a test\./);
  await expect(page.getByLabel("Message to the agent")).toBeEmpty();

  // The message box is below the log while the agent works, and the result then comes into view by itself.
  await page.setViewportSize({ width: 1280, height: 600 });
  await page.getByLabel("Message to the agent").fill("Thanks, look once more");
  await untilLive(page, () => page.getByRole("button", { name: "Send", exact: true }).click());
  await expect(page.locator("#timeline")).toContainText("Thanks, look once more");
  await expect(phaseOf(page)).toHaveText("Ready for review");
  await expect(phaseOf(page)).toBeInViewport();

  const second = await page.context().newPage();
  await second.goto(`${page.url().replace(/#.*/, "")}/rewind?turn=2`);
  await page.bringToFront();
  await second.getByRole("button", { name: "Rewind to before turn 2" }).click();
  const forgotten = page.locator(".rewound", { hasText: "Thanks, look once more" });
  await expect(forgotten).toContainText("Forgotten by the agent");
  await second.getByRole("link", { name: "Undo rewind" }).click();
  await second.getByRole("button", { name: "Undo the rewind" }).click();
  await expect(page.locator(".rewound")).toHaveCount(0);
  await second.close();
});

test("a person withdraws a message, finds the outcome first, and reassigns tasks", async ({ page, startDemo }) => {
  const demo = await startDemo("-hold=fix");
  await signIn(page, demo.signInLink);
  await page.goto((await submit(demo, demo.scenarios.fix)).html_url);
  await expect(page.getByText("Turn 1", { exact: true })).toBeVisible();
  await page.getByLabel("Message to the agent").fill("Delete everything");
  await untilLive(page, () => page.getByRole("button", { name: "Send", exact: true }).click());
  await untilLive(page, () => page.getByRole("button", { name: "Withdraw" }).click());
  demo.release();
  await expect(phaseOf(page)).toHaveText("Ready for review");
  await expect(page.locator("#timeline")).toContainText("withdrew a message before the agent read it");
  await expect(page.locator("main")).not.toContainText("Delete everything");

  await page.setViewportSize({ width: 1280, height: 1000 });
  await page.goto(page.url().replace(/#.*/, ""));
  for (const part of ["#summary", "#checks", "#review", "#composer"]) await expect(page.locator(part)).toBeInViewport();
  await expect(page.locator("#checkout-command")).toHaveText(/^git fetch origin copilot\/\S+ && git switch /);

  await handoffAPI(demo, `/agents/repos/${demo.repository}/tasks`, { prompt: "カートの合計を修正する" });
  await untilLive(page, () => page.goto(demo.url));
  for (const box of await page.locator(".row > input").all()) await box.check();
  await page.keyboard.press("a");
  await page.getByRole("dialog", { name: "Reassign 2 tasks" }).getByRole("button").first().press("Enter");
  await expect(page.locator("#outcome")).toContainText("Reassigned 2 tasks.");
  await expect(page.locator(".row .owner.claimed")).toHaveCount(2);

  await page.getByLabel("Mine").check();
  await page.getByLabel("Person").selectOption({ index: 1 });
  await expect(page.getByLabel("Mine")).not.toBeChecked();
  await page.getByRole("searchbox").fill("合計");
  await expect(page.locator(".row .title")).toHaveText(["カートの合計を修正する"]);
});
