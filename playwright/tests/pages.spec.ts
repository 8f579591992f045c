import { AxeBuilder } from "@axe-core/playwright";
import { expect, type Page } from "@playwright/test";
import { seriousFindings } from "../support/axe";
import { handoffAPI, submit, type Details } from "../support/demo";
import { phaseOf, signIn, test } from "../support/fixtures";

const desktop = { width: 1280, height: 900 };
const phone = { width: 360, height: 780 };

/** Checks a page in light mode on a desktop, and in dark mode on a phone. */
async function inspect(page: Page, address: string, status = 200): Promise<void> {
  await page.setViewportSize(desktop);
  await page.emulateMedia({ colorScheme: "light", reducedMotion: "reduce" });
  expect((await page.goto(address))?.status(), address).toBe(status);
  const axe = () => new AxeBuilder({ page }).options({ resultTypes: ["violations"] });
  expect.soft(await seriousFindings(axe()), `${address} in light`).toEqual([]);

  await page.setViewportSize(phone);
  await page.emulateMedia({ colorScheme: "dark" });
  expect.soft(await seriousFindings(axe()), `${address} in dark`).toEqual([]);
  expect
    .soft(await page.evaluate(() => document.documentElement.scrollWidth), `the width of ${address}`)
    .toBe(phone.width);
}

test("every page is accessible, fits a phone and loads nothing from another host", async ({
  page,
  launch,
  browserErrors,
}) => {
  test.slow();
  const program = launch("-json", "-pace=0");
  const demo = JSON.parse(await program.printed(/^(\{.*\})\n/m)) as Details;
  const origins = new Set<string>();
  page.on("request", (request) => origins.add(new URL(request.url()).origin));
  await inspect(page, `${demo.url}/login`);
  await signIn(page, demo.signInLink);

  for (const scope of ["", "/orgs/demo", `/repos/${demo.repository}`]) {
    await page.goto(`${demo.url}/settings${scope}`);
    const tabs = await page
      .getByRole("navigation", { name: "Settings" })
      .getByRole("link")
      .evaluateAll((links: HTMLAnchorElement[]) => links.map((link) => link.href));
    expect(tabs.length).toBeGreaterThan(3);
    for (const tab of tabs) await inspect(page, tab);
  }

  await program.printed(/The queue is filled/);
  const long = await submit(demo, {
    ...demo.scenarios.quote,
    body: `${"wide".repeat(80)}\n\n${"A line.\n\n".repeat(40)}`,
  });
  const { tasks } = await handoffAPI<{ tasks: { name: string; html_url: string }[] }>(demo, "/agents/tasks");
  const task = (words: string) => tasks.find(({ name }) => name.includes(words))?.html_url ?? `no task has “${words}”`;
  const inEachState = {
    working: "longer lists",
    asking: "first release",
    planned: "examples",
    escalated: "stop word",
    flagged: "three backups",
    verified: "slugify",
    merged: "typo",
  };
  for (const words of Object.values(inEachState)) await inspect(page, task(words));
  for (const view of ["files", "record", "rewind?turn=2"]) await inspect(page, `${task("slugify")}/${view}`);
  for (const path of ["/", "/?q=nothing+matches", "/tasks/new", "/insights", "/account", "/setup"]) {
    await inspect(page, demo.url + path);
  }
  await page.goto(long.html_url);
  await expect(phaseOf(page)).toHaveText("Ready for review");
  await inspect(page, long.html_url);

  await inspect(page, `${demo.url}/missing`, 404);
  expect(browserErrors.splice(0)).toEqual([expect.stringMatching(/status of 404.*\/missing/)]);
  expect([...origins]).toEqual([demo.url]);
});
