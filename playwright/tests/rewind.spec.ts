import { expect } from "@playwright/test";
import { githubAPI, submit, type PullRequest } from "../support/demo";
import { phaseOf, signIn, test, untilLive } from "../support/fixtures";

test("a reviewer previews a rewind, makes it and undoes it", async ({ page, startDemo }) => {
  const demo = await startDemo();
  await signIn(page, demo.signInLink);
  await page.goto((await submit(demo, demo.scenarios.revise)).html_url);
  await expect(phaseOf(page)).toHaveText("Ready for review");
  const [pull] = await githubAPI<PullRequest[]>(demo, "/pulls");
  const readme = async () => {
    const file = await githubAPI<{ content: string }>(demo, `/contents/README.md?ref=${pull?.head.ref ?? ""}`);
    return Buffer.from(file.content, "base64").toString();
  };

  await page.getByRole("link", { name: "Rewind to before turn 4" }).click();
  await expect(page.getByText("Files that git ignores are left out.")).toBeVisible();
  await expect(page.locator("#diff .deleted")).toHaveText([/initials TEXT/]);
  expect(await readme()).toContain("initials");

  await page.getByRole("button", { name: "Rewind to before turn 4" }).click();
  await expect(page.locator("#timeline")).toContainText("rewound to before turn 4, which restored 1 file.");
  await expect(page.locator(".rewound .turn")).toHaveText([/Turn 4/, /Turn 5/]);
  await expect.poll(readme).not.toContain("initials");
  await expect(page.locator("#checks").getByRole("img", { name: "Failed" })).toHaveCount(1);
  await expect(phaseOf(page)).toHaveText("Ready for review");

  await page.getByRole("link", { name: "Undo rewind" }).click();
  await expect(page.locator("#diff .added")).toHaveText([/initials TEXT/]);
  await page.getByRole("button", { name: "Undo the rewind" }).click();
  await expect(page.locator("#checks").getByText("Verified", { exact: true })).toBeVisible();
  await expect(page.locator(".rewound")).toHaveCount(0);
  expect(await readme()).toContain("initials");
});

test("a person steers a running task, stops it, and has it continue", async ({ page, startDemo }) => {
  const demo = await startDemo("-hold=fix");
  await signIn(page, demo.signInLink);
  const { html_url: taskPage } = await submit(demo, demo.scenarios.fix);
  await page.goto(taskPage);
  await expect(page.getByText("Turn 1", { exact: true })).toBeVisible();
  await expect(page.getByRole("link", { name: /^Rewind to/ })).toHaveCount(0);

  await page.getByLabel("Message to the agent").fill("Keep the underscores");
  await untilLive(page, () => page.getByRole("button", { name: "Send" }).click());
  await expect(page.locator("#inbox")).toContainText(/Not read yet\s*Keep the underscores/);
  await page.getByRole("button", { name: "Stop" }).click();
  await expect(phaseOf(page)).toHaveText("Stopped");

  demo.release();
  await page.getByRole("button", { name: "Continue" }).click();
  await expect(phaseOf(page)).toHaveText("Ready for review");
  await expect(page.locator("#timeline .person", { hasText: "Keep the underscores" })).toHaveCount(1);
  await expect(page.locator("#inbox")).toBeEmpty();
});
