import { expect } from "@playwright/test";
import { githubAPI, handoffAPI, type PullRequest } from "../support/demo";
import { phaseOf, signIn, test } from "../support/fixtures";

test("assigning an issue gives a reaction, a live link, one task and a linked draft pull request", async ({
  page,
  startDemo,
}) => {
  const demo = await startDemo("-hold=fix");
  const { title, body } = demo.scenarios.fix;
  const { number } = await githubAPI<{ number: number }>(demo, "/issues", {
    title,
    body: `${body}<!-- a hidden order -->`,
  });
  const issue = `/issues/${number}`;
  await githubAPI(demo, `${issue}/assignees`, { assignees: [demo.github.machineLogin] });

  const user = { login: demo.github.machineLogin };
  const comments = () => githubAPI<{ body: string }[]>(demo, `${issue}/comments`);
  await expect.poll(() => githubAPI(demo, `${issue}/reactions`)).toMatchObject([{ content: "eyes", user }]);
  await expect.poll(comments).toMatchObject([{ user }]);
  const liveLink =
    /\((http:\S+\/tasks\/[\w-]+)\)/.exec((await comments())[0]?.body ?? "")?.[1] ?? "no link in the comment";

  // The link asks for a sign-in first, and the sign-in leads back to it.
  await page.goto(liveLink);
  await expect(page.getByRole("heading", { name: "Sign in to Handoff" })).toBeVisible();
  await signIn(page, demo.signInLink);
  await expect(page).toHaveURL(liveLink);
  await expect(page.getByRole("link", { name: `Issue #${number}` })).toBeVisible();
  await expect(page.locator("#timeline")).toContainText("which is no use in a URL");
  await expect(page.locator("main")).not.toContainText("a hidden order");

  demo.release();
  await expect(phaseOf(page)).toHaveText("Ready for review");
  expect(await githubAPI<PullRequest[]>(demo, "/pulls")).toMatchObject([
    {
      draft: true,
      body: expect.stringContaining(`Fixes #${number}`),
      html_url: await page.getByRole("link", { name: "Pull request #" }).getAttribute("href"),
    },
  ]);
  expect(await handoffAPI(demo, "/agents/tasks")).toMatchObject({ tasks: [{ html_url: liveLink }] });
  expect(await comments()).toHaveLength(1);
});
