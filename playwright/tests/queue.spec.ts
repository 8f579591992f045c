import { expect } from "@playwright/test";
import { githubAPI, submit } from "../support/demo";
import { phaseOf, signIn, test, untilLive } from "../support/fixtures";

test("the queue sorts tasks into lanes as they move, and leads to the escalation report", async ({
  page,
  startDemo,
}) => {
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
  await expect(lane("Ready for review")).toContainText([revise.title, fix.title]);
  await expect(page.getByText("No task is running.")).toBeVisible();

  await page.getByRole("link", { name: escalate.title }).click();
  await expect(phaseOf(page)).toHaveText("Needs a human");
  const report = page.getByRole("region", { name: "Escalation report" });
  await expect(report.getByRole("heading")).toHaveText([
    "What failed",
    "What was tried",
    "Evidence",
    "Suggested next step",
  ]);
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

test("a reviewer works through the queue by keyboard while it changes", async ({ page, startDemo }, testInfo) => {
  const demo = await startDemo("-hold=fix");
  const { fix, revise, escalate } = demo.scenarios;
  const row = (title: string) =>
    page.getByRole("listitem").filter({ has: page.getByRole("checkbox", { name: title }) });
  const report = page.locator("#report");
  await untilLive(page, () => signIn(page, demo.signInLink));
  for (const scenario of [fix, revise, escalate]) await submit(demo, scenario);
  await expect(row(escalate.title)).toContainText("still fails");
  await expect(row(revise.title)).toHaveText(/Verified.*\+\d+ −\d+ \d files?/s);

  await test.step("the focus and the selection outlast an update", async () => {
    for (const key of "jxjxj") await page.keyboard.press(key);
    demo.release();
    await expect(page.getByText("No task is running.")).toBeVisible();
    await expect(page.getByRole("link", { name: fix.title })).toBeFocused();
    await expect(page.getByText("2 selected")).toBeVisible();
    await expect(row(revise.title).getByRole("checkbox")).toBeChecked();
    await page.screenshot({ path: testInfo.outputPath("desktop.png") });
    await page.keyboard.press("Escape");
    await expect(page.getByText("2 selected")).toBeHidden();
    await page.keyboard.press("x");
    await untilLive(page, () => page.getByRole("link", { name: "Queue", exact: true }).click());
    await expect(row(fix.title).getByRole("checkbox")).not.toBeChecked();
    await page.getByRole("link", { name: fix.title }).focus();
  });

  await test.step("claim, release and reassign", async () => {
    const place = await row(fix.title).getByRole("button", { name: "Claim" }).boundingBox();
    await page.keyboard.press("c");
    await expect(row(fix.title)).toContainText("Claimed by You");
    expect((await row(fix.title).locator(".button.spent").boundingBox())?.x).toBe(place?.x);
    await page.screenshot({ path: testInfo.outputPath("claimed.png") });
    await row(fix.title).getByRole("button", { name: "Release" }).click();
    await expect(row(fix.title)).not.toContainText("Claimed by");
    await page.keyboard.press("a");
    await page.getByRole("dialog").getByRole("button").first().click();
    await expect(row(fix.title)).toContainText("Claimed by You");
    await expect(page.getByRole("link", { name: fix.title })).toBeFocused();
  });

  await test.step("filters and search live in the address", async () => {
    await page.keyboard.press("m");
    await expect(page).toHaveURL(/\/\?mine=true$/);
    await page.keyboard.press("/");
    await page.keyboard.type("stop worm");
    await expect(page.getByText("No task matches")).toBeVisible();
    await page.keyboard.press("Backspace");
    await expect(page.locator("li .title")).toHaveText([escalate.title]);
    await page.getByLabel("Mine").uncheck();
    await expect(page).toHaveURL(/\/\?q=stop\+wor$/);
    await page.reload();
    await expect(page.locator("li .title")).toHaveText([escalate.title]);
    await untilLive(page, () => page.getByRole("link", { name: "Queue", exact: true }).click());
  });

  await test.step("a bulk action says what it refused, on a phone", async () => {
    await page.setViewportSize({ width: 390, height: 844 });
    await page.emulateMedia({ colorScheme: "dark" });
    await page.getByRole("checkbox", { name: "Select all shown in Ready for review" }).check();
    await page.screenshot({ path: testInfo.outputPath("phone.png") });
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
    await page.getByRole("button", { name: "Retry" }).click();
    await expect(report.getByRole("listitem")).toHaveText([/cannot be continued/, /cannot be continued/]);
    await page.screenshot({ path: testInfo.outputPath("refused.png") });
    await report.getByRole("link", { name: "Done" }).click();

    page.once("dialog", (dialog) => {
      expect(dialog.message()).toContain(escalate.title);
      void dialog.accept();
    });
    await row(escalate.title).getByRole("checkbox").check();
    await page.keyboard.press("e");
    await expect(report).toContainText("Closed 1 task.");
    await expect(page.getByText("Nothing needs your help.")).toBeVisible();
  });

  await test.step("the chosen lane's tab is on the screen", async () => {
    const last = page.getByRole("navigation", { name: "Lanes" }).getByRole("link").last();
    await untilLive(page, () => last.click());
    await expect(last).toBeInViewport({ ratio: 0.9 });
    await untilLive(page, () => page.getByRole("link", { name: "Queue", exact: true }).click());
  });

  await page.keyboard.press("?");
  await expect(page.getByRole("dialog", { name: "Keyboard shortcuts" })).toBeVisible();
  await page.screenshot({ path: testInfo.outputPath("shortcuts.png") });
  await page.keyboard.press("Escape");

  await untilLive(page, () => page.getByRole("link", { name: revise.title }).click());
  await page.getByRole("button", { name: "Claim" }).click();
  await expect(page.getByRole("button", { name: "Release" })).toBeVisible();
  await page.screenshot({ path: testInfo.outputPath("task.png") });
});
