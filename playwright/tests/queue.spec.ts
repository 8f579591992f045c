import { expect } from "@playwright/test";
import { githubAPI, submit } from "../support/demo";
import { phaseOf, signIn, test, untilLive } from "../support/fixtures";

test("the queue sorts tasks into lanes as they move, and leads to the escalation report", async ({ page, startDemo }) => {
  const demo = await startDemo("-hold=fix");
  const { fix, revise, escalate } = demo.scenarios;
  const lane = (name: string) => page.getByRole("region", { name }).getByRole("listitem");
  await untilLive(page, () => signIn(page, demo.signInLink));
  await expect(page.getByText("No tasks yet")).toBeVisible();

  for (const scenario of [fix, revise, escalate]) await submit(demo, scenario);
  await expect(lane("Needs a human")).toHaveText([/stop word.*still fails after 2 attempts/s]);
  await expect(lane("Ready for review")).toHaveText([/initials.*Pull request #.*Verified/s]);
  await expect(lane("Running")).toHaveText([/slugify.*Working/s]);

  demo.release();
  await expect(lane("Ready for review")).toContainText([fix.title, revise.title]);
  await expect(page.getByText("No task is running.")).toBeVisible();

  await page.getByRole("link", { name: escalate.title }).click();
  await expect(phaseOf(page)).toHaveText("Needs a human");
  const report = page.getByRole("region", { name: "Escalation report" });
  await expect(report.getByRole("heading")).toHaveText(["What failed", "What was tried", "Evidence", "Suggested next step"]);
  await expect(report).toContainText("Attempt 2");
  await expect(report).toContainText("data/stopwords.txt: FAILED");
  const issue = await page.getByRole("link", { name: "Needs-human issue #" }).getAttribute("href");
  expect(await githubAPI(demo, "/issues?labels=needs-human")).toMatchObject([{ html_url: issue }]);

  await page.getByRole("button", { name: "Close" }).click();
  await expect(phaseOf(page)).toHaveText("Closed");
  await page.getByRole("link", { name: "Queue" }).click();
  await expect(lane("Recently finished")).toContainText([escalate.title]);
  await expect(page.getByText("Nothing needs your help.")).toBeVisible();
});
