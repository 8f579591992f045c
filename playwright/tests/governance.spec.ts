import { expect } from "@playwright/test";
import { signIn, test } from "../support/fixtures";

const vscodeFile = `{
  // From the editor.
  "servers": {
    "tickets": { "type": "http", "url": "https://tickets.example/mcp", "headers": { "X-Key": "\${input:tix-key}" } }
  }
}`;

const wiki = {
  name: "org.acme/wiki",
  description: "Searches the wiki",
  version: "1.2.0",
  remotes: [{ type: "sse", url: "https://wiki.example/sse" }],
};

test("an admin sets up a server and its secret, then confines servers to the catalogue", async ({
  page,
  startDemo,
}) => {
  const demo = await startDemo();
  const tab = (name: string) => page.getByRole("navigation", { name: "Settings" }).getByRole("link", { name }).click();
  const press = (name: string) => page.getByRole("button", { name, exact: true }).click();
  const server = (name: string) =>
    page.getByRole("region", { name: "Servers" }).getByRole("listitem").filter({ hasText: name });
  const repositorySettings = `${demo.url}/settings/repos/${demo.repository}`;
  await signIn(page, demo.signInLink);

  await test.step("a pasted editor's file is validated and converted", async () => {
    await page.goto(repositorySettings);
    await tab("MCP servers");
    const configuration = page.getByLabel("MCP configuration");
    const broken = vscodeFile.replace('"url"', '"address"');
    await configuration.fill(broken);
    await press("Validate and save");
    await expect(page.getByRole("alert")).toContainText("url is missing");
    await expect(configuration).toHaveValue(broken);
    await configuration.fill(vscodeFile);
    await press("Validate and save");
    await expect(page.getByRole("status")).toContainText("Add the secret COPILOT_MCP_TIX_KEY");
    await expect(configuration).toHaveValue(/"mcpServers".*\$\{COPILOT_MCP_TIX_KEY\}/s);
  });

  await test.step("its missing secret is added, and never shown", async () => {
    await server("tickets").getByRole("link", { name: "Add COPILOT_MCP_TIX_KEY" }).click();
    const secrets = page.getByRole("region", { name: "Secrets" });
    await secrets.getByLabel("Value").fill("hunter2-tickets\n");
    await press("Save the secret");
    await expect(secrets.getByRole("listitem")).toContainText("COPILOT_MCP_TIX_KEY MCP only");
    page.once("dialog", (dialog) => void dialog.dismiss());
    await press("Remove COPILOT_MCP_TIX_KEY");
    await page.getByRole("link", { name: "Edit COPILOT_MCP_TIX_KEY" }).click();
    await expect(secrets).toContainText("Leave empty to keep the stored one");
    expect(await page.content()).not.toContain("hunter2");
    await tab("MCP servers");
    await expect(server("tickets")).toContainText("Allowed");
  });

  await test.step("the instance allows only its catalogue", async () => {
    await page.getByRole("heading", { level: 1 }).getByRole("link", { name: "Settings" }).click();
    await tab("MCP catalogue");
    await page.getByLabel("server.json").fill(JSON.stringify(wiki));
    await press("Validate and add");
    await expect(server(wiki.name)).toContainText(wiki.description);
    await tab("Policy");
    await page.getByLabel("Registry only").check();
    await press("Save the policy");
    await expect(page.getByRole("status")).toContainText("The policy is saved");
  });

  await test.step("the repository sees where that comes from, and adds a listed server", async () => {
    await page.goto(`${repositorySettings}/policy`);
    await expect(page.getByRole("row", { name: /^Registry only/ }).getByRole("link")).toHaveText("instance");
    await tab("MCP registry");
    await page.getByRole("searchbox").fill("wiki");
    await press("Search");
    await expect(page).toHaveURL(/search=wiki/);
    await press(`Add ${wiki.name}`);
    await expect(server(wiki.name)).toContainText("Allowed");
    await expect(server("tickets")).toContainText(/Blocked.*does not list "tickets"/s);
  });
});
