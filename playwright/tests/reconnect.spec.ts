import { connect, createServer, type Socket } from "node:net";
import { expect, type Page } from "@playwright/test";
import { handoffAPI, submit } from "../support/demo";
import { listen } from "../support/listen";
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
  // The log grows until the evidence is complete.
  const settled = { phase: "in_review", evidence: { pending: false } };
  await expect.poll(() => handoffAPI(demo, `/agents/tasks/${task.id}`)).toMatchObject(settled);
  await expect(phaseOf(page)).toHaveText("Working");

  await setHidden(page, false);
  await expect(phaseOf(page)).toHaveText("Ready for review");
  const shown = () => page.locator("#timeline > li, #diff .file").allTextContents();
  const caughtUp = await shown();
  await page.reload();
  expect(caughtUp).toEqual(await shown());
  await expect(page.locator("#timeline")).toContainText("README.md does not describe initials");
});

/** Starts a proxy to Handoff whose connections can be cut, to simulate a network failure. */
async function startRelay(target: string) {
  const { hostname, port } = new URL(target);
  const sockets: Socket[] = [];
  let isCut = false;
  const server = createServer((near) => {
    if (isCut) return void near.destroy();
    const far = connect(Number(port), hostname);
    for (const socket of [near, far]) sockets.push(socket.on("error", () => socket.destroy()));
    near.pipe(far).pipe(near);
  });
  const setCut = (value: boolean) => {
    isCut = value;
    if (isCut) for (const socket of sockets) socket.destroy();
  };
  return { url: await listen(server), setCut };
}

test("the queue says that its connection dropped, and catches up with no gap or repeat", async ({
  page,
  startDemo,
  browserErrors,
}) => {
  const demo = await startDemo("-hold=fix");
  const { fix, revise } = demo.scenarios;
  const relay = await startRelay(demo.url);
  const titles = (lane: string) => page.getByRole("region", { name: lane }).locator(".title");
  await signIn(page, demo.signInLink);
  await untilLive(page, () => page.goto(relay.url));
  await submit(demo, fix);
  await expect(titles("Running")).toHaveText([fix.title]);

  relay.setCut(true);
  demo.release();
  await submit(demo, revise);
  await expect
    .poll(() => handoffAPI(demo, "/agents/tasks"))
    .toMatchObject({ tasks: [{ phase: "in_review" }, { phase: "in_review" }] });
  await expect(page.getByText("Live updates are paused")).toBeVisible();
  await expect(titles("Running")).toHaveText([fix.title]);

  relay.setCut(false);
  await expect(page.getByText("Live updates are paused")).toBeHidden();
  await expect(titles("Running")).toHaveCount(0);
  expect((await titles("Ready for review").allTextContents()).sort()).toEqual([revise.title, fix.title]);
  expect(browserErrors.splice(0).filter((complaint) => !/net::ERR_.*\/live\?/.test(complaint))).toEqual([]);
});
