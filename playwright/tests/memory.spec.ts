import { expect } from "@playwright/test";
import { phaseOf, signIn, test } from "../support/fixtures";

test("a writer adds, edits, exports and deletes a fact", async ({ page, startDemo, browserErrors }) => {
  const demo = await startDemo();
  await signIn(page, demo.signInLink);
  const address = `${demo.url}/settings/repos/${demo.repository}/memory`;
  await page.goto(address);
  const fact = page.getByRole("textbox", { name: "Fact" });
  const save = page.getByRole("button", { name: "Save the fact" });
  await fact.fill("Write <b>plainly</b>.");
  await page.getByLabel("Citations").fill("missing.txt:1");
  await save.click();
  await expect(page.getByRole("alert")).toContainText('no file "missing.txt"');
  browserErrors.length = 0; // The browser logs the refusal's status.
  await page.getByLabel("Citations").fill("README.md:1");
  await save.click();
  const active = page.getByRole("region", { name: "Active" });
  await expect(active).toContainText("Write <b>plainly</b>.");

  await active.getByRole("link", { name: "Edit" }).click();
  await fact.fill("Write briefly.");
  await save.click();
  await active.getByRole("checkbox", { name: "Write briefly." }).check();
  await active.getByRole("button", { name: "The ticked facts" }).click();
  await expect(page.locator("#diff")).toContainText("- Write briefly. (see `README.md`)");
  await expect(phaseOf(page)).toHaveText("Ready for review");

  await page.getByRole("link", { name: "Memory", exact: true }).click();
  page.once("dialog", (dialog) => void dialog.accept());
  await active.getByRole("button", { name: "Delete" }).click();
  await expect(page.getByRole("status")).toHaveText("The fact is deleted.");
  await expect(active).toHaveCount(0);
});
