import { test as base, expect, type Page } from "@playwright/test";
import { DemoProcess, type Details } from "./demo";

interface Fixtures {
  /** Starts the demo program, which is stopped after the test. */
  launch: (...flags: string[]) => DemoProcess;
  /** Starts a Handoff with no tasks. */
  startDemo: (...flags: string[]) => Promise<Details & { release: () => void }>;
  /** The page's console errors and uncaught exceptions. The test fails if any are left at its end. */
  browserErrors: string[];
}

export const test = base.extend<Fixtures>({
  launch: async ({ page }, use) => {
    const started: DemoProcess[] = [];
    await use((...flags) => {
      const demo = new DemoProcess(flags);
      started.push(demo);
      return demo;
    });
    await page.close(); // Otherwise the page would log an error when its stream breaks.
    for (const demo of started) expect(await demo.stop(), "the demo's exit code").toBe(0);
  },

  startDemo: async ({ launch }, use) => {
    await use(async (...flags) => {
      const demo = launch("-json", "-tasks=false", "-pace=0", ...flags);
      const details = JSON.parse(await demo.printed(/^(\{.*\})\n/m)) as Details;
      return { ...details, release: demo.release.bind(demo) };
    });
  },

  browserErrors: [
    async ({ page }, use) => {
      const browserErrors: string[] = [];
      // Chromium reports each violation of the CSP as a console error.
      page.on("console", (message) => {
        if (message.type() === "error" && !isRefusedForm(message.text())) {
          browserErrors.push(`${message.text()} (${message.location().url})`);
        }
      });
      page.on("pageerror", (error) => browserErrors.push(error.message));
      await use(browserErrors);
      expect(browserErrors).toEqual([]);
    },
    { auto: true },
  ],
});

/** Chromium logs an error for the status 422, although that is the correct response to an invalid form. */
function isRefusedForm(text: string): boolean {
  return text.includes("the server responded with a status of 422");
}

export async function signIn(page: Page, link: string): Promise<void> {
  await page.goto(link, { waitUntil: "commit" });
  await expect(page.getByRole("button", { name: "Sign out" })).toBeVisible();
}

/** Does something that opens a live page, and waits until that page's stream is connected. */
export async function untilLive(page: Page, open: () => Promise<unknown>): Promise<void> {
  await Promise.all([page.waitForResponse(/\/live\?/), open()]);
}

export const phaseOf = (page: Page) => page.locator("#task-head").getByRole("status");
