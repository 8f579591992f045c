import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { AxeBuilder } from "@axe-core/playwright";
import { expect, type Locator } from "@playwright/test";
import { seriousFindings } from "../support/axe";
import { handoffAPI, promptOf } from "../support/demo";
import { phaseOf, signIn, test } from "../support/fixtures";

/** Makes a repository whose branch "work" changes the files of "main". */
function createRepository(dir: string, commits: Record<"main" | "work", Record<string, string | Buffer>>): void {
  const git = (...args: string[]) =>
    execFileSync("git", ["-C", dir, "-c", "user.name=Test", "-c", "user.email=test@example.com", ...args]);
  mkdirSync(dir, { recursive: true });
  git("init", "-q");
  for (const [branch, files] of Object.entries(commits)) {
    git("checkout", "-qb", branch);
    for (const [name, content] of Object.entries(files)) writeFileSync(join(dir, name), content);
    git("add", ".");
    git("commit", "-qm", branch);
  }
  git("checkout", "-q", "main");
}

const cornerOf = async (row: Locator) => (await row.boundingBox()) ?? { x: NaN, y: NaN };

test("a reviewer reads a diff side by side, and marks files as viewed", async ({
  page,
  startDemo,
  browserErrors,
}, testInfo) => {
  const demo = await startDemo();
  const picture = (width: number) => page.screenshot({ clip: { x: 0, y: 0, width, height: 10 } });
  const cart = Array.from({ length: 80 }, (_, i) => `add(${String(i + 1)}, "one"); // An old note\r\n`).join("");
  const dir = testInfo.outputPath("shop");
  createRepository(dir, {
    main: {
      ".gitattributes": "api.js linguist-generated\n",
      "list.txt": "old 1\nold 2\nsame\n",
      "cart.js": cart,
      "logo.png": await picture(20),
    },
    work: {
      ".gitattributes": "*.js linguist-generated\n",
      "api.js": "generated();\n",
      "cart.js": cart.replace('40, "one"); // An old', '40, "two"); // An odd'),
      "fake.png": "<svg/>\0",
      "list.txt": "new 1\nnew 2\nsame\n",
      "logo.png": await picture(30),
    },
  });
  await handoffAPI(demo, "/repos", { name: "local/shop", git_url: dir });
  const task = await handoffAPI<{ html_url: string }>(demo, "/agents/repos/local/shop/tasks", {
    prompt: promptOf({ ...demo.scenarios.quote, body: "Hello" }),
    head_ref: "work",
  });
  await signIn(page, demo.signInLink);
  await page.goto(task.html_url);
  await expect(phaseOf(page)).toHaveText("Ready for review");
  await page.goto(`${task.html_url}/files`);
  const file = (name: string) => page.locator(`[data-file="${name}"]`);
  const deleted = file("cart.js").locator("tr.deleted");
  const added = file("cart.js").locator("tr.added");

  await test.step("only the default branch decides what is folded", async () => {
    await expect(added.locator(".word")).toHaveText(["two", "odd"]);
    await expect(file("api.js")).not.toContainText("generated()");
    await page.getByRole("button", { name: "Show this generated file" }).click();
    await expect(file("api.js")).toContainText("generated()");
  });

  await test.step("the split view is remembered", async () => {
    await page.getByRole("link", { name: "Split" }).click();
    await page.goto(`${task.html_url}/files`);
    await added.scrollIntoViewIfNeeded();
    expect((await cornerOf(added)).y).toBe((await cornerOf(deleted)).y);
    expect((await cornerOf(added)).x).toBeGreaterThan((await cornerOf(deleted)).x);
  });

  await test.step("a comment on the old side leaves the pair side by side", async () => {
    await deleted.getByRole("button").click();
    const editor = file("cart.js").getByRole("textbox");
    expect((await cornerOf(editor)).y).toBeGreaterThan((await cornerOf(added)).y);
    expect((await cornerOf(added)).y).toBe((await cornerOf(deleted)).y);
    await file("cart.js").getByRole("button", { name: "Cancel" }).click();
  });

  await test.step("hidden lines open by keyboard", async () => {
    const lines = file("cart.js").locator('[data-side="RIGHT"]');
    await page.getByRole("button", { name: "↓ 20 more" }).press("Enter");
    await expect(lines).toHaveCount(27);
    await page.keyboard.press("Enter");
    await expect(lines).toHaveCount(44);
    await page.getByRole("button", { name: "Show 36 lines" }).dblclick();
    await expect(lines).toHaveCount(80);
    await expect(file("cart.js").locator("[data-gap]")).toHaveCount(0);
  });

  await test.step("images show before and after", async () => {
    await file("logo.png").scrollIntoViewIfNeeded();
    await expect(file("logo.png").locator("figcaption")).toHaveText(["Before 20 × 10", "After 30 × 10"]);
    await expect(file("fake.png")).toContainText("it is not PNG");
    expect(await seriousFindings(new AxeBuilder({ page }))).toEqual([]);
  });

  await test.step("a phone has one column", async () => {
    await page.setViewportSize({ width: 360, height: 780 });
    await page.emulateMedia({ colorScheme: "dark" });
    await added.scrollIntoViewIfNeeded();
    expect((await cornerOf(added)).x).toBe((await cornerOf(deleted)).x);
    await file("list.txt").scrollIntoViewIfNeeded();
    const topOf = async (text: string) =>
      (await cornerOf(file("list.txt").locator("[data-line]", { hasText: text }))).y;
    await expect(async () => {
      const tops = await Promise.all(["old 1", "old 2", "new 1", "new 2", "same"].map(topOf));
      expect(tops).toEqual([...tops].sort((a, b) => a - b));
    }).toPass();
    await page.screenshot({ path: testInfo.outputPath("phone.png") });
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
    expect(await seriousFindings(new AxeBuilder({ page }))).toEqual([]);
  });

  await test.step("a viewed mark closes its file and stays, or says that it was not saved", async () => {
    const box = page.getByRole("checkbox", { name: "Viewed: cart.js" });
    await Promise.all([page.waitForResponse(/viewed/), box.press("Space")]);
    await expect(added).toBeHidden();
    await page.reload();
    await expect(box).toBeChecked();
    await expect(added).toBeHidden();
    await page.route(/viewed/, (route) => route.abort());
    await box.click();
    await expect(page.getByText("That did not work")).toBeVisible();
    await expect(box).toBeChecked();
    expect(browserErrors.splice(0)).toEqual([expect.stringContaining("/files/viewed")]);
  });
});
