import { expect, type Page } from "@playwright/test";
import { handoffAPI, submit } from "../support/demo";
import { phaseOf, signIn, test, untilLive } from "../support/fixtures";

/** A headless browser never hides a tab by itself. */
function setHidden(page: Page, value: boolean) {
  return page.evaluate((value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
  }, value);
}

test("a hidden tab drops its stream, and catches up with no gap or repeat", async ({ page, startDemo }) => {
  const demo = await startDemo("-hold=revise");
  await signIn(page, demo.signInLink);
  const task = await submit(demo, demo.scenarios.revise);
  await untilLive(page, () => page.goto(task.html_url));
  await expect(phaseOf(page)).toHaveText("Working");

  const dropped = page.waitForEvent("requestfailed", (request) => /\/tasks\/.*\/live/.test(request.url()));
  await setHidden(page, true);
  await dropped;
  demo.release();
  await expect.poll(() => handoffAPI(demo, "/agents/tasks")).toMatchObject({ tasks: [{ phase: "in_review" }] });
  await expect(phaseOf(page)).toHaveText("Working");

  await setHidden(page, false);
  await expect(phaseOf(page)).toHaveText("Ready for review");
  const shown = () => page.locator("#timeline > li, #diff .file").allTextContents();
  const caughtUp = await shown();
  await page.reload();
  expect(caughtUp).toEqual(await shown());
  await expect(page.locator("#timeline")).toContainText("README.md does not describe initials");
});
