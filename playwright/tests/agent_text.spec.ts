import { createServer } from "node:http";
import { expect } from "@playwright/test";
import { submit } from "../support/demo";
import { phaseOf, signIn, test, untilLive } from "../support/fixtures";
import { listen } from "../support/listen";

// The Content Security Policy is a second defence. It is off here, so that the escaping itself is tested.
test.use({ bypassCSP: true });

test("an agent's Markdown, diff and terminal output run no script and load no image", async ({ page, startDemo }) => {
  const fetched: unknown[] = [];
  const other = await listen(createServer((request, response) => response.end(String(fetched.push(request.url)))));
  const script = "<script>document.title = 'ran'</script>";
  const body = [
    script,
    `<img src="${other}/tag.png" onerror="document.title = 'ran'">`,
    `![picture](${other}/markdown.png)`,
    "[link](javascript:document.title='ran')",
    `</pre></td><iframe src="${other}/frame"></iframe><link rel="stylesheet" href="${other}/style.css">`,
  ].join("\n\n");
  const expectInert = async () => {
    await expect(
      page.locator("main").locator("script, img, iframe, link, [onerror], [href^='javascript:']"),
    ).toHaveCount(0);
    await expect(page).toHaveTitle(/Handoff$/);
    expect(fetched).toEqual([]);
  };

  const demo = await startDemo("-hold=quote");
  await signIn(page, demo.signInLink);
  const task = await submit(demo, { ...demo.scenarios.quote, body });
  await untilLive(page, () => page.goto(task.html_url));
  demo.release();
  for (const arrive of [() => expect(phaseOf(page)).toHaveText("Ready for review"), () => page.reload()]) {
    await arrive();
    await expect(page.locator("#summary")).toContainText("picture");
    await expect(page.locator("#timeline .output", { hasText: script })).toBeVisible();
    await expect(page.locator("#diff")).toContainText(script);
    await expectInert();
  }
  await page.getByRole("link", { name: "Files changed" }).click();
  await expect(page.locator("tr.added", { hasText: script })).toBeVisible();
  await expectInert();
});
