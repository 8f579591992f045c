import { once } from "node:events";
import { defineTool } from "@github/copilot-sdk";
import { expect, next, test } from "./fixtures";
import { call } from "./model";

test("a client's tools return text, objects and failures, and can replace a built-in one", async ({ world, model }) => {
  model.script(call("add", { a: 2, b: 3 }), call("sorry"), call("crash"), call("grep"), "Done.");
  const skipPermission = true;
  await world.ask({
    onPermissionRequest: undefined,
    tools: [
      defineTool<{ a: number; b: number }>("add", {
        skipPermission,
        handler: ({ a, b }, { toolCallId }) => ({ sum: a + b, toolCallId }),
      }),
      defineTool("sorry", { skipPermission, handler: () => ({ resultType: "failure", textResultForLlm: "No stock" }) }),
      defineTool("crash", { skipPermission, handler: () => Promise.reject(new Error("postgres://internal")) }),
      defineTool("grep", { skipPermission, overridesBuiltInTool: true, handler: () => "my own grep" }),
    ],
  });
  expect(model.lastMessage(1)).toBe('{"sum":5,"toolCallId":"call_1"}');
  expect(model.lastMessage(2)).toContain("No stock");
  expect(model.lastMessage(3)).not.toContain("postgres");
  expect(model.lastMessage(4)).toBe("my own grep");
  expect(world.seen("tool.execution_complete").map((event) => event.data.success)).toEqual([true, false, false, true]);
});

test("abort signals a client's tool, and setTools changes the next message's", async ({ world, model }) => {
  model.script(call("slow"), "Done.");
  let signalled = false;
  const slow = defineTool("slow", {
    handler: async (_, { signal }) => {
      if (signal) await once(signal, "abort");
      signalled = signal?.aborted ?? false;
    },
  });
  const session = await world.session({ tools: [slow], availableTools: ["custom:*"] });
  const requested = next(session, "external_tool.requested");
  await session.send("Go");
  await requested;
  await session.abort();
  await session.setTools([defineTool("fast", { handler: () => "" })]);
  await session.sendAndWait("Again");
  expect([signalled, model.request(1).tools]).toEqual([true, ["fast"]]);
});

test("tool hooks deny, allow, ask, and rewrite arguments and results", async ({ world, model }) => {
  model.script(
    ...["deny", "allow", "ask"].map((word) => call("bash", { command: `echo ${word}` })),
    call("view", { path: "absent" }),
    "Done.",
  );
  const answers = {
    call_1: { permissionDecision: "deny", permissionDecisionReason: "Not that" },
    call_2: { permissionDecision: "allow", modifiedArgs: { command: "echo rewritten" } },
    call_3: { permissionDecision: "ask", permissionDecisionReason: "Are you sure?" },
  } as const;
  await world.ask({
    onPermissionRequest: world.deciding(() => ({ kind: "approve-once" })),
    hooks: {
      onPreToolUse: ({ toolCallId }) => answers[toolCallId as keyof typeof answers],
      onPostToolUse: ({ toolResult }) => ({
        modifiedResult: { ...toolResult, textResultForLlm: toolResult.textResultForLlm.toUpperCase() },
      }),
      onPostToolUseFailure: ({ toolName, workingDirectory }) => ({
        additionalContext: `${toolName} failed in ${workingDirectory}`,
      }),
    },
  });
  expect(model.lastMessage(1)).toContain("Not that");
  expect(model.lastMessage(2)).toContain("REWRITTEN");
  expect(model.lastMessage(4)).toContain(`view failed in ${world.dir}`);
  expect(world.requests).toMatchObject([
    { kind: "hook", toolName: "bash", hookMessage: expect.stringContaining("Are you sure?") },
    { kind: "read" },
  ]);
});

test("session hooks fire once, and prompt hooks rewrite or block each message", async ({ world, model }) => {
  model.script("One.", "Two.");
  const fired: string[] = [];
  const session = await world.session({
    hooks: {
      onSessionStart: ({ source }) => {
        fired.push(source);
        return { additionalContext: "The build is red." };
      },
      onUserPromptSubmitted: ({ prompt }) =>
        prompt === "Leak" ? { decision: "block", reason: "Never" } : { modifiedPrompt: `${prompt}, please` },
      onUserPromptTransformed: ({ transformedPrompt }) => ({ modifiedTransformedPrompt: `${transformedPrompt}!` }),
      onSessionEnd: ({ reason }) => void fired.push(reason),
    },
  });
  await session.sendAndWait("Fix it");
  expect(await session.sendAndWait("Leak")).toBeUndefined();
  await session.sendAndWait("Test it");
  await session.disconnect();

  expect(model.request(1).messages).toEqual(["Fix it, please!", "The build is red.", "One.", "Test it, please!"]);
  expect(fired).toEqual(["new", "user_exit"]);
  expect(world.warnings).toBe("Never\n");
});

test("stop, sub-agent and error hooks take part in the run", async ({ world, model }) => {
  model.script(call("task", { agent_type: "explore", prompt: "Look" }), "Raw.", "Finished?", { status: 401 });
  const errors: string[] = [];
  const asked = world.ask({
    hooks: {
      onSubagentStart: ({ agentName }) => ({ additionalContext: `Hello, ${agentName}.` }),
      onSubagentStop: ({ response }) => ({ modifiedResponse: `Checked: ${response}` }),
      onAgentStop: () => ({ decision: "block", reason: "Run the tests" }),
      onErrorOccurred: ({ errorContext, error }) => void errors.push(`${errorContext}: ${error}`),
    },
  });
  await expect(asked).rejects.toThrow("401");
  expect([1, 2, 3].map((i) => model.lastMessage(i))).toEqual([
    "Hello, explore.\n\nLook",
    "Checked: Raw.",
    "Run the tests",
  ]);
  expect(errors).toEqual([expect.stringMatching(/^model_call: .*401/)]);
});
