import { existsSync } from "node:fs";
import { expect } from "@playwright/test";
import { signIn, test } from "../support/fixtures";

test("the demo reaches its three outcomes, and cleans up", async ({ page, launch }) => {
  const demo = launch();
  await signIn(page, await demo.printed(/Sign in: +(\S+)\n/));
  await expect(page.locator("#banners")).toContainText("Demo.");

  const outcomes: [RegExp, string][] = [
    [/Draft pull request: (\S+)\n/, "Fixes #1"],
    [/after a failed check and a revision: (\S+)\n/, "Describe initials in the README"],
    [/Needs-human issue: (\S+)\n/, "<mark>needs-human</mark>"],
  ];
  for (const [line, onGitHub] of outcomes) {
    expect(await (await fetch(await demo.printed(line))).text()).toContain(onGitHub);
  }
  await expect(page.getByRole("region", { name: "Ready for review" }).getByRole("listitem")).toHaveCount(2);
  await expect(page.getByRole("region", { name: "Needs a human" }).getByRole("listitem")).toHaveCount(1);

  const data = await demo.printed(/Data: +(.+)\n/);
  expect(existsSync(data)).toBe(true);
  await page.close();
  expect(await demo.stop()).toBe(0);
  expect(existsSync(data)).toBe(false);
});
