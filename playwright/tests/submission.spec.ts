import { expect, type Page } from "@playwright/test";
import { githubAPI, promptOf, type Details, type PullRequest } from "../support/demo";
import { phaseOf, signIn, test, untilLive } from "../support/fixtures";

async function setUp(page: Page, demo: Details) {
  await expect(page.getByRole("heading", { name: "Set up Handoff" })).toBeVisible();
  await page.getByLabel("Model name").fill(demo.model.name);
  await page.getByLabel("Base URL").fill(demo.model.url);
  await page.getByLabel("API key").fill("not-the-right-key");
  await page.getByRole("button", { name: "Test and save the model" }).click();
  await expect(page.getByRole("alert")).toContainText("key");
  await expect(page.getByLabel("Base URL")).toHaveValue(demo.model.url);
  expect(await page.content()).not.toContain("not-the-right-key");
  await page.getByLabel("API key").fill(demo.model.key);
  await page.getByRole("button", { name: "Test and save the model" }).click();
  await expect(page.getByText("The model answered")).toBeVisible();

  await expect(page.getByText(`${demo.url}/webhooks/github`)).toBeVisible();
  await page.getByLabel("GitHub address").fill(demo.github.url);
  await page.getByLabel("Machine user's token").fill(demo.github.machineToken);
  await page.getByLabel("Webhook secret").fill(demo.github.webhookSecret);
  await page.getByRole("button", { name: "Test and save the connection" }).click();
  await expect(page.getByText("GitHub accepted the token")).toBeVisible();
  await page.waitForLoadState();

  await page.getByLabel("Repository name").fill(demo.repository);
  await page.getByLabel("Check command").fill("sh tests/run.sh");
  await page.getByRole("button", { name: "Add another check" }).click();
  await page.getByLabel("Check command").nth(1).fill("sh tests/docs.sh");
  await page.getByRole("button", { name: "Test and add the repository" }).click();
  await expect(page.getByText("2 checks")).toBeVisible();

  await page.getByLabel("Your name").fill("Test Requester");
  await page.getByLabel("Your email").fill("requester@example.com");
  await page.getByRole("button", { name: "Save name and email" }).click();
  await expect(page.getByText("Your name and email are saved")).toBeVisible();
  await page.getByRole("link", { name: "Hand off your first task" }).click();
}

test("a first run leads to a task that streams, shows its diff and becomes a draft pull request", async ({
  page,
  startDemo,
}) => {
  const demo = await startDemo("-first-run", "-hold=fix", "-pace=25ms");
  await signIn(page, demo.signInLink);
  await test.step("set up", () => setUp(page, demo));

  await test.step("a refused form keeps its text", async () => {
    // The list of agents moves the button when it arrives.
    const agent = page.getByRole("radio", { name: "Release manager" });
    await expect(agent).toBeVisible();
    await page.getByLabel("Prompt").fill(promptOf(demo.scenarios.fix));
    await page.getByLabel("Base branch").fill("no such branch");
    await page.getByRole("button", { name: "Start task" }).click();
    await expect(page.getByLabel("Base branch")).toHaveAccessibleDescription(
      /"no such branch" is not a valid branch name/,
    );
    await expect(page.getByLabel("Prompt")).toHaveValue(promptOf(demo.scenarios.fix));
    await expect(agent).toBeVisible();
    await page.getByLabel("Base branch").fill("main");
    await untilLive(page, () => page.getByRole("button", { name: "Start task" }).click());
  });

  const message = page.getByLabel("Message to the agent");
  await test.step("the work streams in", async () => {
    await expect(phaseOf(page)).toHaveText("Working");
    await expect(page.getByText("No file has changed.")).toBeVisible();
    await message.fill("Half a thought");
    const drafts = await page.evaluateHandle(() => {
      const seen: string[] = [];
      new MutationObserver(() => {
        seen.push(document.querySelector("#draft .prose")?.textContent.trim() ?? "");
      }).observe(document.body, { childList: true, subtree: true });
      return seen;
    });
    demo.release();

    await expect(phaseOf(page)).toHaveText("Ready for review");
    const replies = (await page.locator("#timeline .message:not(.person) .prose").allTextContents()).map((text) =>
      text.trim(),
    );
    expect(replies).toHaveLength(4);
    const isPartOfReply = (draft: string) =>
      draft !== "" && replies.some((reply) => reply !== draft && reply.startsWith(draft));
    expect((await drafts.jsonValue()).filter(isPartOfReply)).not.toEqual([]);
    await expect(page.locator("#draft")).toBeEmpty();
    await expect(page.locator("#timeline")).toContainText("FAIL slugify 'Hello, World!'");
    await expect(page.locator("#diff tr.added")).toContainText(["tr -cs", "sed", "hello-world"]);
    await expect(page.locator("#checks")).toContainText("Verified");
    await expect(message).toHaveValue("Half a thought");
  });

  await test.step("create the pull request", async () => {
    expect(await githubAPI<PullRequest[]>(demo, "/pulls")).toEqual([]);
    await untilLive(page, () => page.getByRole("button", { name: "Create pull request" }).click());
    const link = page.locator("#task-head").getByRole("link", { name: "Pull request #" });
    await expect(link).toBeVisible();
    await expect(message).toHaveValue("Half a thought");
    expect(await githubAPI<PullRequest[]>(demo, "/pulls")).toMatchObject([
      {
        draft: true,
        html_url: await link.getAttribute("href"),
        head: { ref: expect.stringMatching(/^copilot\/slugify-/) },
        body: expect.stringContaining("Requested by Test Requester"),
      },
    ]);
  });

  await test.step("a follow-up gets an honest answer", async () => {
    await page.getByRole("button", { name: "Send" }).click();
    await expect(page.locator("#timeline")).toContainText("its model is scripted");
    await expect(message).toBeEmpty();
  });
});
