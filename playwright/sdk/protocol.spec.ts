import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { CopilotClient, RuntimeConnection, type SessionConfig } from "@github/copilot-sdk";
import { binary, expect, test } from "./fixtures";

test("ping, status, authentication and models describe the runtime", async ({ world }) => {
  const { client } = world;
  await client.start();
  expect(await client.ping("hi")).toMatchObject({ message: "pong: hi", protocolVersion: 3 });
  expect(await client.getStatus()).toMatchObject({ protocolVersion: 3 });
  expect(await client.getAuthStatus()).toMatchObject({ isAuthenticated: true });
  expect(await client.listModels()).toMatchObject([
    { id: "scripted", capabilities: { limits: { max_context_window_tokens: 128_000 } } },
  ]);
});

test("with only a GitHub token, the error asks for a model key", async ({ world }) => {
  const client = world.newClient({
    env: { COPILOT_CLI_PATH: binary, HANDOFF_DATA_DIR: world.data },
    gitHubToken: "ghp_token",
  });
  await expect(world.session()).rejects.toThrow("a model key is needed");
  expect(await client.getAuthStatus()).toMatchObject({ isAuthenticated: false });
});

test("what is not supported is refused by name, and leaves no session", async ({ world, model }) => {
  const refused: Record<string, Partial<SessionConfig>> = {
    sessionLimits: { sessionLimits: { maxAiCredits: 1 } },
    includedBuiltinAgents: { includedBuiltinAgents: [] },
    hookDirectories: { hookDirectories: ["guards"] },
    enableManagedSettings: { enableManagedSettings: true },
    permissionMode: { permissionMode: "assisted" },
    transport: { provider: { baseUrl: model.url, transport: "websockets" } },
    isTerminal: { tools: [{ name: "finish", isTerminal: true }] },
    overridesBuiltInTool: { tools: [{ name: "bash" }] },
    sessionId: { sessionId: "../escape" },
    workingDirectory: { workingDirectory: "absent" },
    "unknown agent": { agent: "nobody" },
  };
  for (const [name, config] of Object.entries(refused)) await expect(world.session(config), name).rejects.toThrow(name);
  expect(await world.client.listSessions()).toEqual([]);

  const session = await world.session();
  await expect(session.rpc.plan.read()).rejects.toThrow("Handoff does not support the method session.plan.read");
  await expect(session.send({ prompt: "Plan", agentMode: "plan" })).rejects.toThrow("agentMode");
  await expect(session.send({ prompt: "Count", responseSchema: { type: "object" } })).rejects.toThrow("responseFormat");
  await expect(
    session.send({ prompt: "Look", attachments: [{ type: "blob", data: "", mimeType: "image/png" }] }),
  ).rejects.toThrow("blob");
  expect(model.requests).toEqual([]);
});

test("the session's effort reaches the model, and can be changed", async ({ world, model }) => {
  model.script("One.", "Two.");
  const session = await world.session({ reasoningEffort: "high" });
  await session.sendAndWait({ prompt: "Think" });
  await session.setModel("other", { reasoningEffort: "low" });
  await session.sendAndWait({ prompt: "Hurry" });
  expect(model.requests.map((request) => request.effort)).toEqual(["high", "low"]);
});

test("a hint that has no effect is reported", async ({ world }) => {
  await world.session({ contextTier: "long_context" });
  expect(world.warnings).toContain("contextTier");
});

test("the SDK can spawn the runtime on TCP", async ({ world, model }) => {
  model.script("Over TCP.");
  world.newClient({
    connection: RuntimeConnection.forTcp({ path: binary }),
    logLevel: "error",
    useLoggedInUser: false,
  });
  expect(await world.ask()).toBe("Over TCP.");
});

test("a standalone runtime admits only its token, and no HTTP", async ({ world, model }) => {
  const runtime = spawn(binary, ["--headless"], {
    cwd: world.dir,
    env: { ...world.env, COPILOT_CONNECTION_TOKEN: "open-sesame" },
  });
  const closed = once(runtime, "close");
  try {
    const address = `127.0.0.1:${/port (\d+)/.exec(String(await once(runtime.stdout, "data")))?.[1] ?? ""}`;
    const connect = (connectionToken?: string) =>
      new CopilotClient({ connection: RuntimeConnection.forUri(address, { connectionToken }) });
    await expect(connect().start()).rejects.toThrow("AUTHENTICATION_FAILED");
    await expect(connect("wrong").start()).rejects.toThrow("AUTHENTICATION_FAILED");
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ping" });
    await expect(fetch(`http://${address}`, { method: "POST", body })).rejects.toMatchObject({
      cause: { code: expect.stringMatching(/UND_ERR_SOCKET|ECONNRESET/) },
    });

    model.script("Admitted.");
    const client = world.adopt(connect("open-sesame"));
    expect(await world.ask()).toBe("Admitted.");
    await client.stop();
  } finally {
    runtime.kill("SIGTERM");
  }
  expect(await closed).toEqual([0, null]);
});

test("it listens on loopback only", ({ world }) => {
  const { status, stderr } = spawnSync(binary, ["--headless", "--host", "0.0.0.0"], {
    env: world.env,
    encoding: "utf8",
  });
  expect([status, stderr]).toEqual([1, expect.stringContaining("loopback")]);
});

test("an idle session is closed, and can be resumed", async ({ world }) => {
  const client = world.newClient({ sessionIdleTimeoutSeconds: 1 });
  const session = await world.session();
  const other = world.newClient();
  await expect(() => other.resumeSession(session.sessionId, world.config())).toPass();
  await expect(session.send("Still there?")).rejects.toThrow("Session not found");
  expect(await client.listSessions()).toHaveLength(1);
});
