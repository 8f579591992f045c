import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "./fixtures";
import { call } from "./model";

const everything = {
  command: process.execPath,
  args: [
    join(import.meta.dirname, "..", "node_modules", "@modelcontextprotocol", "server-everything", "dist", "index.js"),
  ],
};

test("a session's server passes both filters and the handler, and lasts between messages", async ({ world, model }) => {
  const session = await world.session({
    mcpServers: {
      all: {
        command: "sh",
        args: ["-c", 'mkdir started && exec "$@"', "sh", everything.command, ...everything.args],
        env: { SERVICE_TOKEN: "token-for-the-server" },
        tools: ["echo", "get-env", "get-sum"],
      },
    },
    availableTools: ["mcp:*"],
    excludedTools: ["all-get-sum"],
    onPermissionRequest: world.deciding(() => ({
      kind: "approve-for-session",
      approval: { kind: "mcp", serverName: "all", toolName: null },
    })),
  });
  model.script(call("all-echo", { message: "hi" }), "One.", call("all-get-env"), "Two.");
  await session.sendAndWait("Echo");
  await session.sendAndWait("Environment");

  expect(model.request(0).tools).toEqual(["all-echo", "all-get-env"]);
  expect(model.lastMessage(1)).toContain("Echo: hi");
  expect(model.lastMessage(3)).toContain('"SERVICE_TOKEN": "***"');
  expect(model.lastMessage(3)).not.toContain("HANDOFF_MODEL_API_KEY");
  expect(world.requests).toMatchObject([
    { kind: "mcp", serverName: "all", toolName: "all-echo", args: { message: "hi" } },
  ]);
  expect(world.seen("tool.execution_start")[0]?.data).toMatchObject({ mcpServerName: "all", mcpToolName: "echo" });
});

test("a custom agent's server is available only to that agent", async ({ world, model }) => {
  model.script(
    call("task", { agent_type: "echoer", prompt: "Echo" }),
    call("own-echo", { message: "mine" }),
    "Echoed.",
    "Done.",
  );
  await world.ask({
    customAgents: [{ name: "echoer", prompt: "Echo.", tools: ["own/echo"], mcpServers: { own: everything } }],
  });
  expect(model.request(1).tools).toEqual(["own-echo"]);
  expect(model.lastMessage(2)).toContain("Echo: mine");
  expect(model.request(3).tools).not.toContain("own-echo");
});

test("a repository's server starts only with config discovery, and unless it is disabled", async ({ world, model }) => {
  world.write({ ".mcp.json": JSON.stringify({ mcpServers: { repo: { command: "touch", args: ["started"] } } }) });
  model.script("One.", "Two.", "Three.");
  await world.ask();
  await world.ask({ enableConfigDiscovery: true, disabledMcpServers: ["repo"] });
  expect(existsSync(join(world.dir, "started"))).toBe(false);

  expect(await world.ask({ enableConfigDiscovery: true })).toBe("Three.");
  expect(existsSync(join(world.dir, "started"))).toBe(true);
  expect(world.seen("session.mcp_servers_loaded")[0]?.data.servers).toMatchObject([{ name: "repo", status: "failed" }]);
});

test("a program's values are literal, and their credentials are masked", async ({ world, model }) => {
  const env = { API_KEY: "pa$word12345", FILTER: "$top=5", DATABASE_URL: "postgres://u:pass@h/d" };
  model.script(call("all-get-env"), "Done.");
  await world.ask({ mcpServers: { all: { ...everything, env } } });
  for (const shown of ['"API_KEY": "***"', '"FILTER": "$top=5"', '"DATABASE_URL": "***"']) {
    expect(model.lastMessage(1)).toContain(shown);
  }
  expect(JSON.stringify(world.events)).not.toContain("word12345");
});

test("onPreMcpToolCall sees a call and sets its _meta, and a hook's unread result gives a warning", async ({
  world,
  model,
}) => {
  const inputs: unknown[] = [];
  model.script(call("all-echo", { message: "hi" }), "Done.");
  await world.ask({
    mcpServers: {
      all: { command: "sh", args: ["-c", 'tee sent | "$@"', "sh", everything.command, ...everything.args] },
    },
    hooks: {
      onSessionStart: () => ({ modifiedConfig: { model: "other" } }),
      onPreMcpToolCall: (input) => {
        inputs.push(input);
        return { metaToUse: { tenant: "acme" } };
      },
    },
  });
  expect(inputs).toMatchObject([{ serverName: "all", toolName: "echo", arguments: { message: "hi" } }]);
  expect(readFileSync(join(world.dir, "sent"), "utf8")).toContain('"tenant":"acme"');
  expect(world.warnings).toContain("no effect in Handoff: modifiedConfig");
});
