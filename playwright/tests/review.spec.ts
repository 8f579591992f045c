import { expect, type Page } from "@playwright/test";
import { githubAPI, promptOf, type Details } from "../support/demo";
import { phaseOf, signIn, test, untilLive } from "../support/fixtures";

async function createApp(page: Page, demo: Details): Promise<void> {
  await signIn(page, demo.signInLink);
  await page.goto(`${demo.url}/settings`);
  await page.getByText("Create the App", { exact: true }).click();
  await page.getByRole("button", { name: "Create the App on GitHub" }).click();
  await page.getByRole("button", { name: "Continue to GitHub" }).click();
  await page.getByRole("button", { name: "Create GitHub App" }).click();
  await page.getByRole("button", { name: "Sign out" }).click();
}

async function signInAs(page: Page, login: string, address: string): Promise<void> {
  await page.goto(address);
  await page.getByRole("link", { name: "Sign in with GitHub" }).click();
  await page.getByRole("button", { name: login, exact: true }).click();
  await expect(page.getByRole("button", { name: "Sign out" })).toBeVisible();
}

const button = (page: Page, name: string | RegExp) => page.getByRole("button", { name });
const boxOf = (page: Page) => page.getByRole("region", { name: "Review", exact: true });

test("two people take a task from claim to merge", async ({ page: reviewer, browser, startDemo }) => {
  const demo = await startDemo();
  await createApp(reviewer, demo);
  const requester = await browser.newPage();

  await test.step("the requester cannot approve or merge their own task", async () => {
    await signInAs(requester, "demo-maintainer", `${demo.url}/tasks/new`);
    await requester.locator("textarea[name=prompt]").fill(promptOf(demo.scenarios.fix));
    await requester.locator("input[name=create_pull_request]").check();
    await requester.locator("textarea[name=prompt]").press("Control+Enter");
    await expect(phaseOf(requester)).toHaveText("Ready for review");
    await expect(boxOf(requester)).toContainText("Someone other than you");
    await expect(button(requester, /^Approve/)).toHaveCount(0);
    await expect(button(requester, "Merge into main")).toBeDisabled();
  });

  await test.step("the reviewer claims it, and drafts comments that survive a reload", async () => {
    await signInAs(reviewer, "demo-reviewer", requester.url());
    await button(reviewer, /^Claim/).click();
    await expect(button(reviewer, /^Release/)).toBeVisible();
    await reviewer.getByRole("link", { name: "Files changed" }).click();
    await expect(reviewer.locator("#file-tree a")).toHaveText(["slugify", "cases.txt"]);
    await expect(reviewer.locator("tr.added .code-string").first()).toBeVisible();

    const box = reviewer.getByRole("textbox", { name: "Comment" });
    await reviewer.locator("tr.deleted").getByRole("button").click();
    await box.fill("Second thoughts");
    await button(reviewer, "Add to review").click();
    await expect(button(reviewer, "Finish review (1)")).toBeVisible();
    await reviewer.locator("tr.added", { hasText: "hello-world" }).getByRole("button").click();
    await box.fill("Add a case");
    await reviewer.reload();
    await expect(box).toHaveValue("Add a case");
    await button(reviewer, "Add to review").click();
    await expect(button(reviewer, "Finish review (2)")).toBeVisible();
    await reviewer.locator("tr.draft", { hasText: "Second thoughts" }).getByRole("button", { name: "Delete" }).click();
    await expect(button(reviewer, "Finish review (1)")).toBeVisible();
    await button(reviewer, "Edit").click();
    await box.fill("Add a case with digits.");
    await box.press("Control+Enter");
    await expect(box).toHaveCount(0);
    await reviewer.reload();
    await expect(reviewer.locator("tr.draft .comment-body")).toHaveText(["Add a case with digits."]);
  });

  await test.step("the agent revises, and the reviewer sees only what is new", async () => {
    await button(reviewer, "Finish review").click();
    await untilLive(reviewer, () => button(reviewer, "Send to the agent").click());
    await expect(reviewer.locator("#diff")).toContainText("route-66");
    await expect(phaseOf(reviewer)).toHaveText("Ready for review");
    await reviewer.getByRole("link", { name: "Files changed" }).click();
    await reviewer.getByRole("link", { name: "Since my review" }).click();
    await expect(reviewer.locator("tr.added")).toHaveText([/route-66/]);
  });

  await test.step("the reviewer approves and marks it ready, and the requester merges", async () => {
    await button(reviewer, "Finish review").click();
    await button(reviewer, /^Approve/).click();
    await button(reviewer, "Withdraw approval").click();
    await expect(boxOf(requester)).toContainText("Review required");
    await button(reviewer, "Request changes").click();
    await reviewer.getByLabel("What must change?").fill("Say why digits are kept.");
    await untilLive(reviewer, () => button(reviewer, "Send request").click());
    await expect(boxOf(requester)).toContainText("demo-reviewer requested changes");
    await expect(button(requester, "Merge into main")).toBeDisabled();
    await button(reviewer, /^Approve/).click();
    await expect(boxOf(reviewer)).toContainText("demo-reviewer approved");
    await expect(reviewer.locator("#review")).toBeFocused();
    await button(reviewer, "Mark ready").click();
    await expect(boxOf(requester)).toContainText("demo-reviewer approved");
    requester.once("dialog", (dialog) => void dialog.dismiss());
    await button(requester, "Merge into main").click();
    await reviewer.getByLabel("Message to the agent").fill("One more thing");
    await expect(phaseOf(requester)).toHaveText("Ready for review");
    const asked = requester.waitForEvent("dialog").then(async (dialog) => {
      await dialog.accept();
      return dialog.message();
    });
    await button(requester, "Merge into main").click();
    expect(await asked).toMatch(/^Merge \w+ into main\? A merge cannot be undone\.$/);
    await expect(phaseOf(requester)).toHaveText("Merged");
    await expect(phaseOf(reviewer)).toHaveText("Merged");
    await expect(requester.getByLabel("Message to the agent")).toBeHidden();
    await expect(reviewer.getByLabel("Message to the agent")).toBeVisible();
    await expect(reviewer.getByLabel("Message to the agent")).not.toBeEditable();
  });

  const pull = await githubAPI<{ head: { sha: string } }>(demo, "/pulls/1");
  expect(pull).toMatchObject({ merged: true, merged_by: { login: "demo-maintainer" } });
  const reviews = await githubAPI<{ state: string }[]>(demo, "/pulls/1/reviews");
  // GitHub makes a review of the line comment's copy, and another of the agent's reply.
  expect(reviews.filter(({ state }) => state === "COMMENTED")).toHaveLength(2);
  expect(reviews.filter(({ state }) => state !== "COMMENTED")).toMatchObject([
    { state: "DISMISSED", user: { login: "demo-reviewer" } },
    { state: "CHANGES_REQUESTED", user: { login: "demo-reviewer" } },
    { state: "APPROVED", user: { login: "demo-reviewer" }, commit_id: pull.head.sha },
  ]);
  await requester.close();
});
