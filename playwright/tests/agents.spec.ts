import { expect } from "@playwright/test";
import { handoffAPI, promptOf } from "../support/demo";
import { phaseOf, signIn, test, untilLive } from "../support/fixtures";

test("a chosen profile delegates, asks, is stopped by a hook and waits for approval", async ({ page, startDemo }) => {
  const demo = await startDemo("-hold=release");
  const timeline = page.locator("#timeline");
  const subagents = timeline.getByRole("group", { name: "Sub-agent explore" });
  const profile = page.getByRole("radio", { name: /Release manager.*repository.*Writes the changelog/ });
  await signIn(page, demo.signInLink);

  await test.step("pick a profile", async () => {
    await handoffAPI(demo, "/repos", {
      name: "another/clone",
      git_url: `${demo.github.url}/${demo.repository}.git`,
      git_token: demo.github.machineToken,
    });
    await page.goto(`${demo.url}/tasks/new`);
    const repository = page.getByRole("combobox", { name: "Repository" });
    await expect(repository).toHaveValue("another/clone");
    await profile.check();
    await Promise.all([page.waitForRequest(/agents\?repository=demo/), repository.selectOption(demo.repository)]);
    await expect(page.getByRole("radio", { name: "Default agent" })).toBeChecked();
    await profile.check();
    await page.getByLabel("Prompt").fill(promptOf(demo.scenarios.release));
    await untilLive(page, () => page.getByRole("button", { name: "Start task" }).click());
    await expect(page.locator("#task-head")).toContainText("Agent release-manager");
    await expect(timeline).toContainText("The agent Release manager leads");
  });

  await test.step("parallel sub-agents grow in the tree", async () => {
    demo.release();
    await expect(phaseOf(page)).toHaveText("Waiting for an answer");
    await expect(subagents).toHaveText([
      /Completed.*tokens · 2 calls.*List the commands.*bin\/slugify.*bin\/keywords.*not stop words/s,
      /Completed.*tokens · 1 call.*which commands have test cases.*tests\/cases.txt.*Both commands/s,
    ]);
    const shown = () => timeline.locator("li").allTextContents();
    const streamed = await shown();
    await page.reload();
    expect(await shown()).toEqual(streamed);
    await subagents.last().getByText("Completed").click();
    await expect(subagents.last().getByText("Both commands have cases")).toBeVisible();
  });

  await test.step("answer a question", async () => {
    await page.getByRole("link", { name: "Queue" }).click();
    const row = page.getByRole("region", { name: "Waiting for an answer" }).getByRole("listitem");
    await expect(row).toHaveText([/Which version.*Agent release-manager/s]);
    await untilLive(page, () => row.getByRole("link").click());
    await untilLive(page, () =>
      page.getByRole("region", { name: "The agent has a question" }).getByRole("button", { name: "0.1.0" }).click(),
    );
    await expect(timeline.locator(".person").last()).toHaveText(/answered.*0\.1\.0/s);
  });

  await test.step("a hook's denial shows with its reason", async () => {
    await expect(timeline.getByText("Denied by a preToolUse hook: The checksum comes from upstream")).toBeVisible();
  });

  await test.step("approve a call", async () => {
    const panel = page.getByRole("region", { name: "The agent needs approval to call bash" });
    await expect(panel).toContainText("tar -cf - bin data CHANGELOG.md | tar -tf -");
    await expect(panel).toContainText("shell(tar)");

    // A new stream sends every part of the page again.
    await panel.getByLabel("Feedback").fill("Half a thought");
    const head = page.locator("#task-head");
    await head.evaluate((element) => element.toggleAttribute("data-stale"));
    await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
    await expect(head).not.toHaveAttribute("data-stale");
    await expect(panel.getByLabel("Feedback")).toHaveValue("Half a thought");
    await expect(panel.getByLabel("Feedback")).toBeFocused();

    await panel.getByLabel("Feedback").clear();
    await panel.getByRole("button", { name: "Approve" }).click();
    await expect(phaseOf(page)).toHaveText("Ready for review");
    await expect(timeline).toContainText(/Approved by.*The archive holds the commands/s);
    await expect(page.locator("#diff .file")).toHaveText([/CHANGELOG.md.*# 0\.1\.0/s]);
  });

  await page.getByRole("link", { name: "Duplicate" }).click();
  await expect(profile).toBeChecked();
});
