import { expect } from "@playwright/test";
import { submit } from "../support/demo";
import { phaseOf, signIn, test, untilLive } from "../support/fixtures";

test("Delete appears once a task is idle, and asks first", async ({ page, startDemo }) => {
  const demo = await startDemo("-hold=fix");
  await signIn(page, demo.signInLink);
  const task = await submit(demo, demo.scenarios.fix);
  await untilLive(page, () => page.goto(task.html_url));
  const button = page.getByRole("button", { name: "Delete" });
  await expect(button).toHaveCount(0);
  demo.release();
  await expect(phaseOf(page)).toHaveText("Ready for review");

  let question = "";
  page.once("dialog", (dialog) => {
    question = dialog.message();
    void dialog.dismiss();
  });
  await button.click();
  expect(question).toContain("cannot be undone");
  expect((await page.request.get(task.html_url)).status()).toBe(200);

  page.once("dialog", (dialog) => void dialog.accept());
  await button.click();
  await expect(page).toHaveURL(`${demo.url}/`);
  expect((await page.request.get(task.html_url)).status()).toBe(404);
});
