import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { defineTool } from "@github/copilot-sdk";
import { expect, modelKey, next, test } from "./fixtures";
import { call, held } from "./model";

test("a reply streams in the SDK's events, and the stored ones form a chain", async ({ world, model }) => {
  model.script(call("bash", { command: "echo hello" }), "It printed hello.");
  const session = await world.session({ streaming: true });

  expect((await session.sendAndWait("Say hello"))?.data.content).toBe("It printed hello.");

  const pieces = world.seen("assistant.message_delta").map((event) => event.data.deltaContent);
  expect(pieces).toEqual(["It ", "printed ", "hello."]);
  expect(world.seen("tool.execution_complete")[0]?.data.result?.content).toContain("hello");
  expect(world.events[0]).toMatchObject({
    type: "session.start",
    data: { selectedModel: "scripted", context: { cwd: world.dir } },
  });
  expect(world.events.at(-1)).toMatchObject({ type: "session.idle", ephemeral: true });
  const stored = await session.getEvents();
  expect(stored).toEqual(world.events.filter((event) => !event.ephemeral));
  expect(stored.map((event) => event.parentId)).toEqual([null, ...stored.slice(0, -1).map((event) => event.id)]);
});

test("without streaming there are no delta events", async ({ world, model }) => {
  model.script("All at once.");
  expect(await world.ask()).toBe("All at once.");
  expect(world.seen("assistant.message_delta")).toEqual([]);
});

test("an immediate message steers the run, and a queued one waits for its answer", async ({ world, model }) => {
  const first = held(call("bash", { command: "true" }));
  model.script(first.step, "First answer.", "Second answer.");
  const session = await world.session();
  const answers = [session.sendAndWait("First"), session.sendAndWait("Second")];
  await first.reached;
  await session.send({ prompt: "Use tabs", mode: "immediate" });
  first.release();

  expect((await Promise.all(answers)).map((answer) => answer?.data.content)).toEqual([
    "First answer.",
    "Second answer.",
  ]);
  expect([model.lastMessage(1), model.lastMessage(2)]).toEqual(["Use tabs", "Second"]);
  expect(world.seen("session.idle")).toHaveLength(1);
});

test("abort ends a command and drops the queue, and the session goes on", async ({ world, model }) => {
  model.script(call("bash", { command: "echo $$; exec sleep 600" }), "Fresh start.");
  const session = await world.session();
  const output = next(session, "tool.execution_partial_result");
  await session.send("Wait");
  const pid = Number((await output).data.partialOutput);
  const queued = expect(session.sendAndWait("Never read")).rejects.toThrow("aborted");
  await session.send("Nor this");
  await session.abort();

  await queued;
  expect(() => process.kill(pid, 0)).toThrow("ESRCH");
  expect(world.seen("session.idle").map((event) => event.data.aborted)).toEqual([true]);
  expect((await session.sendAndWait("Again"))?.data.content).toBe("Fresh start.");
  expect(model.request(1).messages).toEqual(["Wait", "", expect.stringContaining("Interrupted"), "Again"]);
});

test("a model's failure rejects the wait, and the next message works", async ({ world, model }) => {
  model.script({ status: 401 }, "Back.");
  const session = await world.session();
  await expect(session.sendAndWait("One")).rejects.toThrow("The script says no");
  expect(world.seen("session.error")).toHaveLength(1);
  expect((await session.sendAndWait("Two"))?.data.content).toBe("Back.");
});

test("another process resumes a session with its history, model and agent", async ({ world, model }) => {
  model.script("Noted.", "It is 42.");
  const customAgents = [{ name: "reader", prompt: "Only read.", tools: ["view"] }];
  const session = await world.session({ sessionId: "numbers", model: "chosen", customAgents, agent: "reader" });
  await session.sendAndWait("Remember 42");
  const other = world.newClient();
  await expect(other.resumeSession("numbers", world.config())).rejects.toThrow("another process");
  await session.disconnect();

  const resumed = await other.resumeSession("numbers", world.config({ customAgents }));
  await resumed.sendAndWait("Which number?");

  expect(model.request(1)).toMatchObject({ model: "chosen", tools: ["view"] });
  expect(model.request(1).messages.slice(0, 3)).toEqual(["Remember 42", "Noted.", "Which number?"]);
  expect(world.seen("session.resume")).toHaveLength(1);
});

test("a resumed session keeps its agents and limits on tools until it is given new ones", async ({ world, model }) => {
  const customAgents = [{ name: "reader", prompt: "Only read.", tools: ["view", "grep", "glob"] }];
  const session = await world.session({
    customAgents,
    agent: "reader",
    availableTools: ["view", "grep", "bash"],
    excludedTools: ["grep"],
  });
  await session.disconnect();
  const toolsAfter = async (config: Parameters<typeof world.config>[0]) => {
    const resumed = await world.client.resumeSession(session.sessionId, world.config(config));
    model.script("Done.");
    await resumed.sendAndWait("Go");
    await resumed.disconnect();
    return model.request(-1).tools.toSorted();
  };
  expect(await toolsAfter({})).toEqual(["view"]);
  await expect(toolsAfter({ customAgents: [] })).rejects.toThrow("the session's agent, reader");
  expect(await toolsAfter({ excludedTools: [] })).toEqual(["grep", "view"]);
  expect(await toolsAfter({})).toEqual(["grep", "view"]);
});

test("a resume is refused when a limit that is not stored is left out", async ({ world }) => {
  const guarded = { name: "guarded", prompt: "Work.", hooks: { preToolUse: [{ type: "command", bash: "false" }] } };
  const tools = [defineTool("shell", { handler: () => "Ours" })];
  const { sessionId } = await world.session({ customAgents: [guarded], tools });
  await expect(world.client.resumeSession(sessionId, world.config({ tools }))).rejects.toThrow("the hooks of guarded");
  await expect(world.client.resumeSession(sessionId, world.config())).rejects.toThrow("take the place of shell");
});

test("a tool from setTools that replaces a built-in one must be given again to resume", async ({ world }) => {
  const session = await world.session({});
  await session.setTools([defineTool("shell", { handler: () => "Ours" })]);
  const resumed = world.client.resumeSession(session.sessionId, world.config());
  await expect(resumed).rejects.toThrow("take the place of shell");
});

test("a call that a crash left open is not made again", async ({ world, model }) => {
  model.script(call("charge"), "I will check first.");
  let charges = 0;
  const tools = [defineTool("charge", { handler: () => new Promise(() => charges++) })];
  const session = await world.session({ tools });
  const requested = next(session, "external_tool.requested");
  await session.send("Pay");
  await requested;
  await world.client.forceStop();

  const other = world.newClient();
  await expect(() => other.resumeSession(session.sessionId, world.config({ tools }))).toPass();
  const resumed = await other.resumeSession(session.sessionId, world.config({ tools }));
  await resumed.sendAndWait("Did it work?");

  expect(charges).toBe(1);
  expect(model.request(1).messages[2]).toContain("Interrupted");
});

test("sessions are listed, filtered and deleted", async ({ world, model }) => {
  model.script("Done.");
  world.write({ "sub/file": "" });
  const { client } = world;
  const changes: string[] = [];
  client.onLifecycle((event) => changes.push(`${event.type} ${event.sessionId}`));
  await world.session({ sessionId: "below", workingDirectory: join(world.dir, "sub") });
  await world.ask({ sessionId: "top" }, "Fix the build");

  expect(await client.getLastSessionId()).toBe("top");
  expect(await client.listSessions({ workingDirectory: world.dir })).toMatchObject([
    { sessionId: "top", summary: "Fix the build" },
  ]);
  await expect(world.session({ sessionId: "top" })).rejects.toThrow("already exists");
  await client.deleteSession("top");

  expect(await client.listSessions()).toMatchObject([{ sessionId: "below" }]);
  expect(await client.getSessionMetadata("top")).toBeUndefined();
  await expect(client.resumeSession("top", world.config())).rejects.toThrow("Session not found");
  await expect(client.deleteSession("../top")).rejects.toThrow("Session not found");
  expect(changes).toEqual(["session.created below", "session.created top", "session.deleted top"]);
});

test("a session's provider is used, and no key reaches the shell, the model or the log", async ({ world, model }) => {
  const apiKey = "sk-from-the-program";
  world.write({ "keys.txt": `${apiKey} ${modelKey}` });
  world.newClient({ env: { ...world.env, INNOCENT: apiKey }, gitHubToken: "ghp_of_the_client" });
  model.script(call("bash", { command: "env | rev; cat keys.txt" }), "Done.");

  await world.ask({ model: "own-model", provider: { baseUrl: model.url, apiKey } }, `My key is ${apiKey}`);

  expect(model.request(0)).toMatchObject({ model: "own-model", authorization: `Bearer ${apiKey}` });
  expect(model.lastMessage()).toContain("*** ***");
  expect(model.lastMessage()).not.toMatch(/-morf-ks|_phg/); // Reversed, since masking would hide a leak.
  const store = join(world.data, "sdk-sessions");
  expect(readFileSync(join(store, readdirSync(store)[0] ?? ""), "utf8")).not.toContain("sk-from");
});

test("the model can be switched, within allowedModels", async ({ world, model }) => {
  model.script("Done.");
  const session = await world.session({ allowedModels: ["scripted", "bigger"] });
  await expect(session.setModel("other")).rejects.toThrow("allowedModels");
  await session.setModel("bigger");
  await session.sendAndWait("Go");
  expect(model.request(0).model).toBe("bigger");
  expect(world.seen("session.model_change")[0]?.data).toEqual({ newModel: "bigger", previousModel: "scripted" });
});

test("attachments reach the model as paths and text", async ({ world, model }) => {
  model.script("Done.");
  const session = await world.session();
  const selection = { type: "selection", filePath: "b.go", displayName: "b", text: "return nil" } as const;
  await session.sendAndWait({ prompt: "Review", attachments: [{ type: "file", path: "a.go" }, selection] });
  expect(model.lastMessage()).toContain(join(world.dir, "a.go"));
  expect(model.lastMessage()).toContain("return nil");
});

test("the SDK's empty mode gets only what it asks for, and keeps its sessions apart", async ({ world, model }) => {
  world.write({ "AGENTS.md": "Always use tabs." });
  model.script("Done.");
  const baseDirectory = join(world.root, "tenant");
  world.newClient({ mode: "empty", baseDirectory });

  await world.ask({ availableTools: ["builtin:glob"] });

  expect(model.request(0).tools).toEqual(["glob"]);
  expect(model.request(0).system).not.toMatch(/Always use tabs|working directory is/);
  expect([existsSync(baseDirectory), existsSync(world.data)]).toEqual([true, false]);
});
