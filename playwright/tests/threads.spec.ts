import { AxeBuilder } from "@axe-core/playwright";
import { expect, type Locator, type Page } from "@playwright/test";
import { seriousFindings } from "../support/axe";
import { githubAPI, submit } from "../support/demo";
import { phaseOf, signIn, test, untilLive } from "../support/fixtures";

const button = (scope: Page | Locator, name: string | RegExp) => scope.getByRole("button", { name });
const lineWith = (page: Page, text: string) => page.locator("tr[data-side=RIGHT]", { hasText: text });

test("a comment on a range becomes a thread, here and on GitHub", async ({ page, startDemo }) => {
  const demo = await startDemo();
  await signIn(page, demo.signInLink);
  const task = await submit(demo, demo.scenarios.fix);
  await untilLive(page, () => page.goto(task.html_url));
  await expect(phaseOf(page)).toHaveText("Ready for review");
  await page.getByRole("link", { name: "Files changed" }).click();
  const box = page.getByRole("textbox", { name: "Comment" });
  const chosen = page.locator("tr.chosen");

  await test.step("a range is chosen by dragging, with Shift, or from a list", async () => {
    await button(lineWith(page, "tr -cs"), /^Comment/).dragTo(lineWith(page, "sed 's"));
    await expect(chosen).toHaveText([/tr -cs/, /sed 's/]);
    await button(page, "Cancel").click();
    await expect(chosen).toHaveCount(0);

    await button(lineWith(page, "tr -cs"), /^Comment/).press("Enter");
    await box.fill("Why two commands?");
    await button(lineWith(page, "sed 's"), /^Comment/).press("Shift+Enter");
    await page.reload();
    await expect(chosen).toHaveText([/tr -cs/, /sed 's/]);
    await expect(box).toHaveValue("Why two commands?");
    await box.press("Control+Enter");
    await expect(page.locator("tr.draft")).toContainText(/lines \d+ to \d+/);

    await button(page, "Show 1 line").click();
    await button(lineWith(page, "#!/bin/sh"), /^Comment/).click();
    await box.fill("On a hidden line");
    await page.getByRole("link", { name: "Split" }).click();
    await button(page, "Show 1 line").click();
    await expect(box).toHaveValue("On a hidden line");
    await button(page, "Add to review").click();
    await button(page.locator("tr.draft", { hasText: "On a hidden line" }), "Delete").click();
    await expect(page.locator("tr.draft")).toHaveCount(1);

    await button(lineWith(page, "hello-world"), /^Comment/).click();
    await page.getByLabel("From line").selectOption({ index: 0 });
    await expect(chosen).toHaveCount(3);
    await box.fill("Add a case with digits.");
    await button(page, "Add to review").click();
    await button(page, "Finish review (2)").click();
    await untilLive(page, () => button(page, "Send to the agent").click());
    await expect(page.locator("#diff")).toContainText("route-66");
    await expect(phaseOf(page)).toHaveText("Ready for review");
  });

  const [unanswered, answered] = [page.locator("#thread-1"), page.locator("#thread-2")];
  const onGitHub = () => githubAPI<{ id: number; body: string }[]>(demo, "/pulls/1/comments");
  await test.step("each thread shows what came of it", async () => {
    await page.getByRole("link", { name: "Files changed" }).click();
    await expect(unanswered).toContainText("No reply from the agent");
    await expect(unanswered).toContainText("Lines unchanged");
    await expect(answered.locator(".from-agent")).toContainText("Route 66");
    await expect(answered).toContainText("Lines changed");
    await expect.poll(onGitHub).toHaveLength(3);
    expect(await seriousFindings(new AxeBuilder({ page }))).toEqual([]);
  });

  await test.step("replies go both ways, and a reviewer resolves and reopens", async () => {
    const [first] = await onGitHub();
    await unanswered.getByRole("textbox").fill("I see.");
    await githubAPI(demo, `/pulls/1/comments/${String(first?.id)}/replies`, { body: "The second one trims." });
    await expect(unanswered).toContainText("The second one trims.");
    await expect(unanswered.getByRole("textbox")).toHaveValue("I see.");
    await expect(unanswered.getByRole("textbox")).toBeFocused();
    await button(unanswered, "Resolve").press("Enter");
    await expect(unanswered.locator("summary")).toBeFocused();
    await expect(page.locator("#thread-count")).toHaveText("1 of 2 open");
    await expect.poll(async () => (await onGitHub()).at(-1)?.body).toContain("I see.");
    await page.keyboard.press("Enter");
    await expect(unanswered.getByRole("textbox")).toHaveValue("");
    await button(unanswered, "Reopen").click();
    await expect(page.locator("#thread-count")).toHaveText("2 of 2 open");
  });

  await test.step("a reply to the agent is followed live, in every tab", async () => {
    const other = await page.context().newPage();
    await untilLive(other, () => other.goto(page.url()));
    await unanswered.getByRole("textbox").fill("Look again.");
    await button(unanswered, "Send reply to the agent").click();
    for (const tab of [page, other]) {
      await expect(tab.locator("#thread-1 ol")).toContainText("Look again.");
      await expect(tab.locator("#files-changed")).not.toContainText("Waiting for the agent");
    }
    await other.close();
  });

  await test.step("any two commits can be compared", async () => {
    await page.getByRole("link", { name: "Commits" }).click();
    await page.getByLabel("Up to").selectOption({ index: 2 });
    await button(page, "Compare").click();
    await expect(lineWith(page, "hello-world")).toBeVisible();
    await expect(lineWith(page, "route-66")).toHaveCount(0);
  });
});
