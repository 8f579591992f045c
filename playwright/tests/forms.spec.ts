import { AxeBuilder } from "@axe-core/playwright";
import { expect, type Locator, type Page } from "@playwright/test";
import { handoffAPI, promptOf, submit } from "../support/demo";
import { phaseOf, signIn, test, untilLive } from "../support/fixtures";

const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
const stored = (page: Page) => page.evaluate(() => JSON.stringify([sessionStorage, localStorage]));

/** These tests cut the network and provoke refusals, which Chromium logs. */
function allowFailedRequests(browserErrors: string[]) {
  expect(browserErrors.splice(0).filter((error) => !error.includes("Failed to load resource"))).toEqual([]);
}

/** Answers the next question of the browser's, and returns its text. */
async function answerDialog(page: Page, accept: boolean) {
  const dialog = await page.waitForEvent("dialog");
  await (accept ? dialog.accept() : dialog.dismiss());
  return dialog.message();
}

test("typed text survives, and is sent once", async ({ page, context, startDemo, browserErrors }) => {
  const demo = await startDemo();
  const message = page.getByLabel("Message to the agent");
  const sent = (text: string) => page.locator("#timeline .person, #inbox .message").filter({ hasText: text });
  await signIn(page, demo.signInLink);

  await test.step("a new task keeps its prompt and its agent through a reload and Back", async () => {
    const agent = page.getByRole("radio", { name: /Release manager/ });
    const prompt = promptOf(demo.scenarios.fix);
    await page.goto(`${demo.url}/tasks/new`);
    await agent.check();
    await page.getByLabel("Prompt").fill(prompt);
    await page.reload();
    await expect(agent).toBeChecked();
    await page.getByRole("link", { name: "Queue" }).click();
    await page.goBack();
    await expect(agent).toBeChecked();
    await expect(page.getByLabel("Prompt")).toHaveValue(prompt);
    expect((await new AxeBuilder({ page }).include("main").setLegacyMode().analyze()).violations).toEqual([]);
    await button(page, "Discard").click();
    await expect(page.getByLabel("Prompt")).toBeEmpty();
  });

  const task = await submit(demo, demo.scenarios.fix);
  await untilLive(page, () => page.goto(task.html_url));
  await expect(phaseOf(page)).toHaveText("Ready for review");

  await test.step("a second click where Claim was releases nothing", async () => {
    await message.fill("First thought");
    const box = await button(page, "Claim").boundingBox();
    await button(page, "Claim").dblclick();
    await expect(button(page, "Release")).toBeVisible();
    await page.mouse.click((box?.x ?? 0) + 10, (box?.y ?? 0) + 10);
    await page.reload();
    await expect(button(page, "Release")).toBeVisible();
    await expect(message).toHaveValue("First thought");
  });

  await test.step("offline, the page stays", async () => {
    await context.setOffline(true);
    await button(page, "Send").click();
    await expect(page.getByText("You are offline, so nothing was sent")).toBeVisible();
    await context.setOffline(false);
  });

  await test.step("after a lost answer, sending again adds nothing", async () => {
    await page.route(
      "**/messages",
      async (route) => {
        await context.request.fetch(route.request(), { maxRedirects: 0 });
        await context.clearCookies({ name: /^handoff_sent_/ });
        await route.abort();
      },
      { times: 1 },
    );
    await Promise.all([page.waitForEvent("framenavigated"), button(page, "Send").click()]);
    await page.goto(task.html_url);
    await expect(message).toHaveValue("First thought");
    await expect(sent("First thought")).toHaveCount(1);
    await button(page, "Send").click();
    await expect(message).toBeEmpty();
    await expect(sent("First thought")).toHaveCount(1);

    await message.fill("First thought");
    await button(page, "Send").dblclick();
    await expect(message).toBeEmpty();
    await expect(sent("First thought")).toHaveCount(2);
  });

  await test.step("a line comment that was typed but not added is sent", async () => {
    await expect(phaseOf(page)).toHaveText("Ready for review");
    await page.getByRole("link", { name: "Files changed" }).click();
    await page.locator("tr.added").first().locator(".add-comment").click();
    await page.getByRole("textbox", { name: "Comment" }).fill("Never added");
    await page.getByRole("button", { name: "Finish review" }).click();
    await expect(page.locator("#typed-comments li")).toHaveText([/:\d+ .*Never added/]);
    await expect(page.getByText("You have no line comments")).toBeHidden();
    await button(page, "Send to the agent").click();
    await expect(sent("Never added")).toHaveCount(1);
  });

  await test.step("a signed-out page says so, and keeps the text for its author alone", async () => {
    await message.fill("Private thought");
    const cookies = await context.cookies();
    await context.clearCookies();
    await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
    await expect(page.getByText("You are signed out, so this page has stopped updating")).toBeVisible();
    await button(page, "Send").click();
    await expect(page.getByRole("heading", { name: "You are signed out" })).toBeVisible();
    await expect(page).toHaveURL(task.html_url);
    await context.addCookies(cookies);
    await page.reload();
    await expect(message).toHaveValue("Private thought");

    await page.goto(`${demo.url}/settings/people`);
    const invite = page.locator('form[action="?do=invite"]');
    await page.locator("details", { has: invite }).evaluate((fold) => fold.toggleAttribute("open", true));
    await invite.locator("[name=name]").fill("Next Person");
    await invite.getByLabel("Admin of Handoff").check();
    await invite.getByRole("button").dblclick();
    const link = await page.locator(".once pre").innerText();
    await page.reload();
    await expect(page.locator("li", { hasText: "Next Person" })).toHaveCount(1);
    await context.clearCookies();
    await signIn(page, link.trim());
    await expect.poll(() => stored(page)).not.toContain("Private thought");
  });
  allowFailedRequests(browserErrors);
});

test("drafts outlast their tabs, each by itself, until they are sent or their author signs out", async ({
  page,
  context,
  startDemo,
}) => {
  const demo = await startDemo();
  await signIn(page, demo.signInLink);
  const task = await submit(demo, demo.scenarios.fix);
  const open = async (address: string) => {
    const tab = await context.newPage();
    await tab.goto(address);
    return tab;
  };
  const messageOf = (tab: Page) => tab.getByLabel("Message to the agent");
  const filesOf = (tab: Page) => tab.getByRole("list", { name: "Files to attach" }).getByRole("listitem");
  const countLocks = () => page.evaluate(async () => (await navigator.locks.query()).held?.length);
  const close = async (tab: Page) => {
    await tab.close();
    await expect.poll(countLocks).toBe(context.pages().length);
  };

  await test.step("a line comment", async () => {
    const tab = await open(task.html_url);
    await expect(phaseOf(tab)).toHaveText("Ready for review");
    await tab.getByRole("link", { name: "Files changed" }).click();
    await tab.locator("tr.added").first().locator(".add-comment").click();
    await tab.getByRole("textbox", { name: "Comment" }).fill("Half a remark");
    await expect.poll(() => stored(page)).toContain("Half a remark");
    const address = tab.url();
    await close(tab);
    const next = await open(address);
    await expect(next.getByRole("textbox", { name: "Comment" })).toHaveValue("Half a remark");
    await close(next);
  });

  const older = await open(task.html_url);
  await messageOf(older).fill("Older thought");
  await older.locator("#message-attachments").setInputFiles({ name: "a.log", mimeType: "", buffer: Buffer.from("a") });
  await expect(filesOf(older)).toHaveCount(1);
  await expect(older.locator(".attach [aria-busy]")).toHaveCount(0);
  const newer = await open(task.html_url);
  await expect(messageOf(newer)).toBeEmpty();
  await messageOf(newer).fill("Newer thought");
  await expect.poll(() => stored(page)).toContain("Newer thought");
  await older.reload();
  await expect(messageOf(older)).toHaveValue("Older thought");
  await close(older);
  await close(newer);

  const later = await open(task.html_url);
  await expect(messageOf(later)).toHaveValue("Newer thought");
  await expect(filesOf(later)).toHaveCount(0);
  await button(later, "Send").click();
  await expect(messageOf(later)).toHaveValue("Older thought");
  await expect(filesOf(later)).toContainText(["a.log"]);
  expect(await stored(later)).not.toContain("Newer thought");

  await button(page, "Sign out").click();
  await expect(page).toHaveURL(/login/);
  await expect.poll(() => stored(later)).not.toContain("Older thought");
  await expect(messageOf(later)).toBeEmpty();
  await expect(filesOf(later)).toHaveCount(0);
  await messageOf(later).fill("Late thought");
  await later.goto(`${demo.url}/login`);
  expect(await stored(later)).not.toMatch(/thought|remark/);
});

test("a stale tab, a plan's box, and closing on a phone lose nothing", async ({ page, startDemo, browserErrors }) => {
  const demo = await startDemo("-hold=fix");
  await signIn(page, demo.signInLink);

  await test.step("secrets are not stored", async () => {
    await page.goto(`${demo.url}/settings/repos/${demo.repository}/secrets`);
    const form = page.locator("#secret-form");
    await form.evaluate((fold) => fold.toggleAttribute("open", true));
    await form.getByLabel("Name").fill("DEPLOY_KEY");
    await form.getByLabel("Value").fill("hunter2-hunter2");
    expect(await stored(page)).toContain("DEPLOY_KEY");
    expect(await stored(page)).not.toContain("hunter2");
  });

  await test.step("a draft of the firewall does not delete a colleague's rule", async () => {
    const address = `${demo.url}/settings/firewall`;
    const rules = page.getByLabel("Custom allowlist");
    await page.goto(address);
    await rules.fill("mine.example.com");
    const colleague = await page.context().newPage();
    await colleague.goto(address);
    await colleague.getByLabel("Custom allowlist").fill("theirs.example.com");
    await button(colleague, "Save the firewall").click();
    await expect(colleague.getByText("settings are saved")).toBeVisible();
    await colleague.close();

    await page.reload();
    await button(page, "Save the firewall").click();
    await expect(page.getByRole("alert")).toContainText("is now: theirs.example.com");
    await expect(page).toHaveURL(address);
    expect((await page.reload())?.request().method()).toBe("GET");
    await expect(rules).toHaveValue("mine.example.com");

    await button(page, "Save the firewall").click();
    await expect(page.getByRole("alert")).toContainText("is now: theirs.example.com");
    await rules.fill("mine.example.com\ntheirs.example.com");
    await button(page, "Save the firewall").click();
    await expect(page.getByText("settings are saved")).toBeVisible();
  });

  await test.step("Stop stays in its place, and a closed task comes back", async () => {
    const task = await submit(demo, demo.scenarios.fix);
    await untilLive(page, () => page.goto(task.html_url));
    await expect(phaseOf(page)).toHaveText("Working");
    const places = async (control: Locator) => {
      const boxes = [];
      for (const width of [1280, 390]) {
        await page.setViewportSize({ width, height: 800 });
        boxes.push(await control.boundingBox());
      }
      return boxes;
    };
    const before = await places(button(page, "Stop"));
    await untilLive(page, () => button(page, "Stop").click());
    await expect(phaseOf(page)).toHaveText("Stopped");
    await expect(page.locator("#task-head")).toBeFocused();
    const spent = page.locator("#task-head .actions .spent");
    expect(await places(spent)).toEqual(before);
    await button(page, "Close task").click();
    await expect(phaseOf(page)).toHaveText("Closed");
    await button(page, "Reopen").press("Enter");
    await expect(phaseOf(page)).toHaveText("Stopped");
    await untilLive(page, () => button(page, "Continue").press("Enter"));
    demo.release();
    await expect(phaseOf(page)).toHaveText("Ready for review");
    await expect(page.locator("#task-head")).toBeFocused();
    expect(await spent.boundingBox()).toEqual(before[1]);
    await page.reload();
    await page.screenshot({ path: test.info().outputPath("finished.png") });
    await expect(page.locator("#summary .prose")).toBeInViewport();
  });

  await test.step("approving a plan asks about the text in its box, and keeps it", async () => {
    const task = await handoffAPI<{ html_url: string }>(demo, `/agents/repos/${demo.repository}/tasks`, {
      prompt: promptOf(demo.scenarios.quote),
      plan_first: true,
    });
    await page.goto(task.html_url);
    await page.getByLabel("Or say what should be different").fill("Keep the old flag");
    const [question] = await Promise.all([answerDialog(page, true), button(page, "Approve the plan").click()]);
    expect(question).toContain("has not been sent");
    await expect(page.getByLabel("Message to the agent")).toHaveValue("Keep the old flag");
  });
  allowFailedRequests(browserErrors);
});
