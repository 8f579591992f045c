import { join } from "node:path";
import { defineTool, type SessionConfig } from "@github/copilot-sdk";
import { expect, next, test } from "./fixtures";
import { call } from "./model";

const delegate = (agent: string) => call("task", { agent_type: agent, prompt: "Look into it" });
const skill = (name: string) => `---\nname: ${name}\ndescription: About ${name}\n---\nThe ${name} steps.`;

test("a custom agent works with its own prompt, tools, model and skills", async ({ world, model }) => {
  world.write({
    "../skills/audit/SKILL.md": skill("audit"),
    "../skills/ship/SKILL.md": skill("ship"),
    "../skills/lint/SKILL.md": skill("lint"),
  });
  model.script(delegate("auditor"), "Nothing wrong.", "The audit passed.");
  await world.ask({
    skillDirectories: [join(world.root, "skills")],
    disabledSkills: ["ship"],
    customAgents: [
      {
        name: "auditor",
        displayName: "The Auditor",
        description: "Audits",
        prompt: "Be strict.",
        tools: ["grep"],
        model: "small",
        skills: ["audit", "ship"],
      },
    ],
  });

  const [main, sub] = [model.request(0), model.request(1)];
  expect(sub).toMatchObject({ model: "small", tools: ["grep", "glob", "skill"], messages: ["Look into it"] });
  expect(sub.system).toContain("Be strict.");
  expect(sub.system).toContain(`files="${join(world.root, "skills", "audit")}">\nThe audit steps.`);
  expect(sub.system).not.toContain("The ship steps.");
  expect(main.system).not.toContain("The audit steps.");
  expect(model.lastMessage()).toBe("Nothing wrong.");
  expect(world.seen("subagent.started")).toMatchObject([
    { data: { agentName: "auditor", agentDisplayName: "The Auditor", toolCallId: "call_1" } },
  ]);
  expect(world.seen("subagent.completed")).toHaveLength(1);
});

test("the model loads a skill from a skill directory", async ({ world, model }) => {
  world.write({ "skills/lint/SKILL.md": skill("lint") });
  model.script(call("skill", { skill: "lint" }), "Done.");
  await world.ask({ skillDirectories: ["skills"] });
  expect(model.lastMessage()).toContain("The lint steps.");
  expect(world.seen("skill.invoked")[0]?.data).toEqual({
    name: "lint",
    path: "skills/lint/SKILL.md",
    content: "The lint steps.",
  });
});

test("an agent that is not inferred runs only when it is selected", async ({ world, model }) => {
  model.script(delegate("cleaner"), "Refused.", "Selected.", "Deselected.");
  const session = await world.session({
    customAgents: [{ name: "cleaner", prompt: "Clean up.", tools: [], infer: false }],
  });
  await session.sendAndWait("One");
  expect(model.lastMessage()).toContain("cannot choose");

  await session.rpc.agent.select({ name: "cleaner" });
  await session.sendAndWait("Two");
  expect(model.request(2)).toMatchObject({ tools: [], system: expect.stringContaining("Clean up.") });
  expect(await session.rpc.agent.getCurrent()).toMatchObject({ agent: { name: "cleaner" } });
  expect(await session.rpc.agent.list()).toMatchObject({ agents: [{ name: "cleaner" }] });
  await session.rpc.agent.deselect();
  await session.sendAndWait("Three");
  expect(model.request(3).tools).toContain("bash");
  expect(world.seen("subagent.selected")).toHaveLength(1);
});

test("session-wide tool lists apply to every agent, and the default agent's only to it", async ({ world, model }) => {
  model.script(delegate("analyst"), call("search"), "Found.", delegate("general-purpose"), "Nothing.", "Done.");
  await world.ask({
    tools: [defineTool("search", { handler: () => "42 rows" })],
    availableTools: ["view", "bash", "task", "custom:*"],
    excludedTools: ["builtin:bash"],
    defaultAgent: { excludedTools: ["search"] },
    customAgents: [{ name: "analyst", prompt: "Analyse.", tools: ["search", "bash", "edit"] }],
  });
  expect([0, 1, 4].map((i) => model.request(i).tools)).toEqual([["view", "task"], ["search"], ["view", "task"]]);
  expect(model.lastMessage(2)).toBe("42 rows");
});

test("a model that the provider refuses is replaced, unless it is required", async ({ world, model }) => {
  const customAgents = (modelPolicy: "preferred" | "required") => [
    { name: "a", prompt: "Work.", model: "absent", modelPolicy },
  ];
  model.script({ status: 404 }, "Fell back.", { status: 404 });
  expect(await world.ask({ agent: "a", customAgents: customAgents("preferred") })).toBe("Fell back.");
  await expect(world.ask({ agent: "a", customAgents: customAgents("required") })).rejects.toThrow("404");
  expect(model.requests.map((request) => request.model)).toEqual(["absent", "scripted", "absent"]);
  expect(world.warnings).toContain("scripted takes the place of absent");
});

test("an agent's own hooks guard only that agent", async ({ world, model }) => {
  model.script(
    call("bash", { command: "echo main" }),
    delegate("guarded"),
    call("bash", { command: "echo sub" }),
    "Denied.",
    "Done.",
  );
  const hooks = { preToolUse: [{ type: "command", bash: "echo 'No shell for you' >&2; exit 2" }] };
  await world.ask({ customAgents: [{ name: "guarded", prompt: "Work.", hooks }] });
  expect(model.lastMessage(1)).toContain("main");
  expect(model.lastMessage(3)).toContain("No shell for you");
});

test("an aborted sub-agent is closed, and the next message does not resume it", async ({ world, model }) => {
  model.script(delegate("explore"), call("glob", { pattern: "*" }), call("view", { path: "." }), "Something else.");
  const session = await world.session({
    onPermissionRequest: world.deciding(() => ({ kind: world.requests.length === 1 ? "approve-once" : "no-result" })),
  });
  const first = next(session, "permission.completed");
  await session.send("Explore");
  await first;
  await expect.poll(() => world.requests).toHaveLength(2);
  await session.abort();

  expect((await session.sendAndWait("Never mind"))?.data.content).toBe("Something else.");
  expect(model.lastMessage()).toBe("Never mind");
  expect(world.seen("subagent.failed")).toHaveLength(1);
});

test("the system message is appended to, replaced or changed by section", async ({ world, model }) => {
  world.write({ "AGENTS.md": "Always use tabs." });
  const systemWith = async (systemMessage: SessionConfig["systemMessage"]) => {
    model.script("Done.");
    await world.ask({ systemMessage });
    return model.request(-1).system;
  };
  expect(await systemWith({ content: "Be brief." })).toMatch(/^You are Handoff.*Always use tabs.*Be brief\.$/s);
  expect(await systemWith({ mode: "replace", content: "Be a poet." })).toBe("Be a poet.");

  const customized = await systemWith({
    mode: "customize",
    sections: {
      identity: { action: "replace", content: "You are Ada." },
      safety: { action: "remove" },
      custom_instructions: { action: (text) => text.toUpperCase() },
      environment_context: { action: "prepend", content: "It is winter." },
    },
  });
  expect(customized).toMatch(
    /^You are Ada\.\n\nHow to work.*It is winter\.\n\nThe working directory.*ALWAYS USE TABS/s,
  );
  expect(customized).not.toContain("obtain secrets");
});

test("a repository's agents, skills and hooks load only with config discovery", async ({ world, model }) => {
  world.write({
    ".github/agents/docs.md": "---\ndescription: Writes docs\n---\nWrite docs.",
    ".github/skills/lint/SKILL.md": skill("lint"),
    ".github/hooks/guard.json": JSON.stringify({
      version: 1,
      hooks: { preToolUse: [{ bash: "echo Guarded >&2; exit 2" }] },
    }),
  });
  model.script(call("bash", { command: "echo ran" }), "Done.", call("bash", { command: "echo ran" }), "Done.");
  await expect(world.session({ agent: "docs" })).rejects.toThrow("unknown agent");
  await world.ask();
  expect([model.lastMessage(), model.request(0).tools.includes("skill")]).toEqual([
    expect.stringContaining("ran"),
    false,
  ]);
  expect(world.warnings).toContain("hooks, which do not run");

  await world.ask({ enableConfigDiscovery: true, agent: "docs" });
  expect([model.lastMessage(), model.request(2).tools.includes("skill")]).toEqual([
    expect.stringContaining("Guarded"),
    true,
  ]);
});
