import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { defineTool } from "@github/copilot-sdk";
import { expect, next, test } from "./fixtures";
import { call } from "./model";

test("the handler is asked about each kind of call, and a refusal holds", async ({ world, model }) => {
  world.write({ "a.txt": "private\n" });
  model.script(
    call("view", { path: "a.txt" }),
    call("grep", { pattern: "private", paths: ["a.txt", "../data"] }),
    call("create", { path: "b.txt", file_text: "new\n" }),
    call("edit", { path: "a.txt", old_str: "private", new_str: "public" }),
    call("bash", { command: "git status; touch b.txt > log.txt", description: "Touch it" }),
    call("lookup", { id: 7 }),
    "Blocked: I may do nothing.",
  );
  let lookups = 0;
  await world.ask({
    tools: [defineTool("lookup", { description: "Finds it", handler: () => ++lookups })],
    onPermissionRequest: world.deciding(() => ({ kind: "reject", feedback: "Not today" })),
  });

  const [a, b] = [join(world.dir, "a.txt"), join(world.dir, "b.txt")];
  expect(world.requests).toMatchObject([
    { kind: "read", path: a, toolCallId: "call_1" },
    { kind: "read", path: world.root },
    { kind: "write", fileName: b, newFileContents: "new\n" },
    { kind: "write", fileName: a, diff: expect.stringContaining("-private\n+public\n") },
    {
      kind: "shell",
      fullCommandText: "git status; touch b.txt > log.txt",
      intention: "Touch it",
      commands: [
        { identifier: "git status", readOnly: true },
        { identifier: "touch", readOnly: false },
      ],
      possiblePaths: expect.arrayContaining(["log.txt"]),
      hasWriteFileRedirection: true,
    },
    { kind: "custom-tool", toolName: "lookup", toolDescription: "Finds it", args: { id: 7 } },
  ]);
  expect([lookups, existsSync(b), readFileSync(a, "utf8")]).toEqual([0, false, "private\n"]);
  expect(model.lastMessage(1)).toContain("Not today");
  expect(world.seen("permission.completed")[0]?.data.result.kind).toBe("denied-interactively-by-user");
});

test("an approval for the session covers its commands and no more, across messages", async ({ world, model }) => {
  const commands = ["mkdir one", "mkdir two", "mkdir three; ls", "mkdir ../outside", "mkdir four > log"];
  const session = await world.session({
    onPermissionRequest: world.deciding(() =>
      world.requests.length > 1
        ? { kind: "user-not-available" }
        : { kind: "approve-for-session", approval: { kind: "commands", commandIdentifiers: ["mkdir"] } },
    ),
  });
  for (const command of commands) {
    model.script(call("bash", { command }), "Done.");
    await session.sendAndWait("Go");
  }
  expect(world.requests).toMatchObject(commands.toSpliced(1, 1).map((fullCommandText) => ({ fullCommandText })));
  expect(["one", "two", "three", "../outside"].map((name) => existsSync(join(world.dir, name)))).toEqual([
    true,
    true,
    false,
    false,
  ]);
});

test("an approval of reads or writes stops at the working directory, also through a link", async ({ world, model }) => {
  symlinkSync(world.root, join(world.dir, "up"));
  const paths = ["a", "b", "up/c"];
  model.script(
    ...paths.flatMap((path) => [call("create", { path, file_text: "text" }), call("view", { path })]),
    "Done.",
  );
  await world.ask({ onPermissionRequest: world.deciding(() => ({ kind: "approve-for-session" })) });
  const [a, c] = [join(world.dir, "a"), join(world.root, "c")];
  expect(world.requests).toMatchObject([a, a, c, c].map((resolvedPath) => ({ resolvedPath })));
  expect(model.lastMessage()).toContain("text");
});

test("without a handler a request stays open until it is answered or aborted", async ({ world, model }) => {
  model.script(call("bash", { command: "touch first" }), call("bash", { command: "touch second" }));
  const session = await world.session({ onPermissionRequest: undefined });
  const first = next(session, "permission.requested");
  await session.send("Go");
  const answer = { requestId: (await first).data.requestId, result: { kind: "approve-once" } } as const;
  const second = next(session, "permission.requested");
  expect(await session.rpc.permissions.handlePendingPermissionRequest(answer)).toEqual({ success: true });
  await second;
  expect(await session.rpc.permissions.handlePendingPermissionRequest(answer)).toEqual({ success: false });
  await session.abort();

  expect(["first", "second"].map((name) => existsSync(join(world.dir, name)))).toEqual([true, false]);
  expect(world.seen("permission.completed").map((event) => event.data.result.kind)).toEqual(["approved", "cancelled"]);
});

test("allow-all asks nothing", async ({ world, model }) => {
  model.script(call("bash", { command: "echo free" }), "Done.");
  await world.ask({ permissionMode: "allow-all", onPermissionRequest: undefined });
  expect(model.lastMessage()).toContain("free");
});

test("ask_user exists only with a handler, which answers it", async ({ world, model }) => {
  model.script("No tool.", call("ask_user", { question: "Which?", choices: ["red", "blue"] }), "Blue it is.");
  await world.ask();
  await world.ask({
    onUserInputRequest: ({ question, choices }) => ({ answer: `${question} ${choices?.[1] ?? ""}`, wasFreeform: true }),
  });
  expect(model.request(0).tools).not.toContain("ask_user");
  expect(model.lastMessage()).toContain("Which? blue");
});
