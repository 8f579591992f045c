import { existsSync } from "node:fs";
import { expect } from "@playwright/test";
import { signIn, test } from "../support/fixtures";

test("the demo fills every lane, and cleans up", async ({ page, launch }) => {
  const demo = launch("-pace=0", "-hold=revise");
  await signIn(page, await demo.printed(/Sign in: +(\S+)\n/));
  await expect(page.locator("#banners")).toContainText("Demo.");

  // The first outcome is printed after the backlog's merges, so the revision always meets a base that has moved.
  await demo.printed(/Draft pull request: (\S+)\n/);
  demo.release();

  const outcomes: [RegExp, string][] = [
    [/Draft pull request: (\S+)\n/, "Fixes #1"],
    [/after a failed check and a revision: (\S+)\n/, "Describe initials in the README"],
    [/Needs-human issue: (\S+)\n/, "<mark>needs-human</mark>"],
  ];
  for (const [line, onGitHub] of outcomes) {
    expect(await (await fetch(await demo.printed(line))).text()).toContain(onGitHub);
  }
  await expect(page.getByRole("navigation", { name: "Lanes" }).getByRole("link")).toHaveText([
    "Overview",
    "Needs a human 1",
    "Waiting 2",
    "Ready for review 6",
    "Running 1",
    "Stopped 1",
    "Finished 4",
  ]);
  const row = (title: string) => page.getByRole("listitem").filter({ hasText: title });
  await expect(row("Keep three backups")).toHaveText(/test deleted.*Not verified.*Claimed by demo-maintainer/s);
  await expect(row("Raise the contrast")).toHaveText(/overlap.*Verified.*@demo\/web/s);

  await page.getByRole("link", { name: "slugify leaves punctuation in its output" }).click();
  await expect(page.getByRole("group", { name: "Sub-agent Second opinion" })).toContainText("Completed");
  await expect(page.locator("#diff")).toContainText("Accented letters are now dropped like punctuation.");
  await expect(page.getByText("The finding is right, and I have left it open.").first()).toBeVisible();

  await page.getByRole("link", { name: "Queue" }).click();
  await page.getByRole("link", { name: "Follow the reader's dark mode" }).click();
  await expect(page.getByText("has a value for each mode, written with").first()).toBeVisible();
  await page.getByRole("link", { name: "Files changed" }).first().click();
  await expect(page.locator("#files-changed")).toContainText("on white, and");
  await page.getByRole("link", { name: "Queue" }).click();
  await page.getByRole("link", { name: "Raise the contrast of body text" }).click();
  await expect(page.locator("#pictures img")).toHaveCount(2);

  const data = await demo.printed(/Data: +(.+)\n/);
  expect(existsSync(data)).toBe(true);
  await page.close();
  expect(await demo.stop()).toBe(0);
  expect(existsSync(data)).toBe(false);
});
