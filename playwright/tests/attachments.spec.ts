import { expect, type Locator, type Page } from "@playwright/test";
import { signIn, test } from "../support/fixtures";

/** Pastes or drops a file, or pastes text if there is no name. */
async function transfer(target: Locator, how: "paste" | "drop", content: string, name = ""): Promise<void> {
  await target.evaluate(
    (element, { how, content, name }) => {
      const data = new DataTransfer();
      if (name) data.items.add(new File([content], name));
      else data.setData("text/plain", content);
      const options = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
      element.dispatchEvent(how === "paste" ? new ClipboardEvent(how, options) : new DragEvent(how, options));
    },
    { how, content, name },
  );
}

/** Counts the unsent files that the browser holds. */
function storedFiles(page: Page): Promise<number> {
  return page.evaluate(async () => {
    const resultOf = <T>(request: IDBRequest<T>) =>
      new Promise<T>((resolve) => {
        request.onsuccess = () => {
          resolve(request.result);
        };
      });
    const database = await resultOf(indexedDB.open("draft files"));
    const counting = database.transaction("files").objectStore("files").count();
    database.close();
    return resultOf(counting);
  });
}

test("files are chosen, pasted and dropped, outlast a reload and a refusal, and show on the task", async ({
  page,
  startDemo,
}) => {
  const demo = await startDemo();
  await signIn(page, demo.signInLink);
  await page.goto(`${demo.url}/tasks/new`);
  const prompt = page.getByLabel("Prompt");
  const chooser = page.getByLabel("Attach files");
  const waiting = page.getByRole("list", { name: "Files to attach" }).getByRole("listitem");
  await page.getByLabel("Repository", { exact: true }).selectOption(demo.repository);
  await prompt.fill("Straighten the form");
  await chooser.setInputFiles([
    { name: "form.png", mimeType: "image/png", buffer: await page.screenshot() },
    { name: "bomb.gif", mimeType: "image/gif", buffer: Buffer.from("GIF89a\xff\xff\xff\xff\0\0\0", "latin1") },
    { name: "huge.bin", mimeType: "application/octet-stream", buffer: Buffer.alloc((10 << 20) + 1) },
  ]);
  await expect(page.getByRole("alert")).toContainText("huge.bin is larger than 10 MB");
  await transfer(prompt, "paste", "line\n".repeat(20_000));
  await transfer(page.getByRole("heading", { name: "New task" }), "drop", "<script>alert(1)</script>", "page.html");
  await expect(waiting).toContainText(["form.png", "bomb.gif", "pasted-text.txt", "page.html"]);
  await expect(waiting.first().locator("canvas")).toBeVisible();

  await expect(page.locator(".attach [aria-busy]")).toHaveCount(0);
  await page.getByRole("link", { name: "Queue" }).click();
  await page.goto(`${demo.url}/tasks/new`);
  await expect(waiting).toContainText(["form.png", "bomb.gif", "pasted-text.txt", "page.html"]);
  await expect(waiting.first().locator("canvas")).toBeVisible();

  await prompt.press("Control+Enter");
  await expect(page.getByRole("alert")).toContainText("bomb.gif cannot be used");
  await expect(prompt).toHaveValue("Straighten the form");
  await page.getByRole("button", { name: "Remove bomb.gif" }).press("Enter");
  await expect(chooser).toBeFocused();
  await prompt.press("Control+Enter");

  const attached = page.locator("#timeline").getByRole("list", { name: "Attachments" });
  await expect(attached.getByRole("link")).toHaveText(["form.png", "pasted-text.txt", "page.html"]);
  await expect(attached.locator("img")).toHaveJSProperty("naturalWidth", page.viewportSize()?.width);
  const download = page.waitForEvent("download");
  await attached.getByRole("link", { name: "page.html" }).click();
  expect((await download).suggestedFilename()).toBe("page.html");

  const message = page.getByLabel("Message to the agent");
  await message.fill("Here is the log");
  await transfer(message, "paste", "panic", "app.log");
  await message.press("Control+Enter");
  await expect(page.locator("#activity").getByRole("link", { name: "app.log" })).toBeVisible();
  await expect(message).toBeEmpty();
  await expect(waiting).toHaveCount(0);
  await expect.poll(() => storedFiles(page)).toBe(0);

  const attachDraft = async () => {
    await transfer(message, "paste", "draft", "draft.log");
    await expect.poll(() => storedFiles(page)).toBe(1);
    await page.reload();
    await expect(waiting).toContainText(["draft.log"]);
  };
  await attachDraft();
  await page.getByRole("button", { name: "Discard" }).click();
  await expect(page.getByRole("button", { name: "Discard" })).toBeHidden();
  await expect.poll(() => storedFiles(page)).toBe(0);
  await attachDraft();
  await page.getByRole("button", { name: "Sign out" }).click();
  await expect(page).toHaveURL(/login/);
  await expect.poll(() => page.evaluate(() => indexedDB.databases())).toEqual([]);
});
