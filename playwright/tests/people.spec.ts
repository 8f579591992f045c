import { expect } from "@playwright/test";
import { submit } from "../support/demo";
import { signIn, test } from "../support/fixtures";

test("an admin creates the App, and a maintainer signs in with GitHub and makes a token", async ({
  page,
  startDemo,
}) => {
  const demo = await startDemo();
  const { html_url: taskPage } = await submit(demo, demo.scenarios.fix);
  const viewer = await fetch(`${demo.github.url}/api/v3/user`, {
    headers: { Authorization: `Bearer ${demo.github.maintainerToken}` },
  });
  const { login } = (await viewer.json()) as { login: string };

  await signIn(page, demo.signInLink);
  await page.goto(`${demo.url}/settings`);
  await page.getByText("Create the App", { exact: true }).click();
  await page.getByRole("button", { name: "Create the App on GitHub" }).click();
  await page.getByRole("button", { name: "Continue to GitHub" }).click();
  await page.getByRole("button", { name: "Create GitHub App" }).click();
  await expect(page.getByRole("link", { name: "Install the App" })).toBeVisible();
  await page.getByRole("button", { name: "Sign out" }).click();

  await page.goto(taskPage);
  await page.getByRole("link", { name: "Sign in with GitHub" }).click();
  await page.getByRole("button", { name: login, exact: true }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(demo.scenarios.fix.title);
  await expect(page.getByRole("navigation", { name: "Main" }).getByRole("link")).toHaveText([
    "Queue",
    "New task",
    "Insights",
    "Account",
  ]);

  await page.getByRole("link", { name: "Account" }).click();
  await page.getByLabel("Token name").fill("laptop");
  await page.getByRole("button", { name: "Create the token" }).click();
  const token = /HANDOFF_TOKEN=(\w+)/.exec(await page.locator("#new-token").innerText())?.[1] ?? "";
  const listTasks = () => fetch(`${demo.url}/api/agents/tasks`, { headers: { Authorization: `Bearer ${token}` } });
  expect(await (await listTasks()).json()).toMatchObject({ total_active_count: 1 });

  page.on("dialog", (dialog) => void dialog.accept());
  await page.getByRole("button", { name: "Revoke laptop" }).click();
  await expect(page.getByText("The token is revoked.")).toBeVisible();
  expect((await listTasks()).status).toBe(401);
});
