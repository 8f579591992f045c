import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import {
  approveAll,
  CopilotClient,
  type CopilotClientOptions,
  type CopilotSession,
  type PermissionHandler,
  type PermissionRequest,
  type PermissionRequestResult,
  type SessionConfig,
  type SessionEvent,
} from "@github/copilot-sdk";
import { test as base, expect } from "@playwright/test";
import { ScriptedModel } from "./model";

export const binary = join(import.meta.dirname, "..", "..", "bin", "handoff");
export const modelKey = "sk-from-the-environment";

type EventOf<T> = Extract<SessionEvent, { type: T }>;

/** One test's setup: a working directory, a model, and the real SDK pointed at the binary. */
export class World {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), "handoff-sdk-")));
  readonly dir = join(this.root, "work");
  readonly data = join(this.root, "data");
  readonly events: SessionEvent[] = [];
  readonly requests: PermissionRequest[] = [];
  private readonly clients: CopilotClient[] = [];

  constructor(private readonly model: ScriptedModel) {
    mkdirSync(this.dir);
  }

  get env(): Record<string, string> {
    return {
      PATH: process.env.PATH ?? "",
      COPILOT_CLI_PATH: binary,
      HANDOFF_DATA_DIR: this.data,
      HANDOFF_MODEL_PROVIDER: "openai",
      HANDOFF_MODEL: "scripted",
      HANDOFF_MODEL_BASE_URL: this.model.url,
      HANDOFF_MODEL_API_KEY: modelKey,
    };
  }

  /** Returns a client that spawns a runtime of its own. */
  newClient(options: CopilotClientOptions = {}): CopilotClient {
    return this.adopt(new CopilotClient({ workingDirectory: this.dir, env: this.env, ...options }));
  }

  /** Registers a client to be stopped after the test. */
  adopt(client: CopilotClient): CopilotClient {
    this.clients.push(client);
    return client;
  }

  get client(): CopilotClient {
    return this.clients[0] ?? this.newClient();
  }

  /** A configuration that approves every call and records every event. */
  config(config: Partial<SessionConfig> = {}): SessionConfig {
    return { onPermissionRequest: approveAll, onEvent: (event) => this.events.push(event), ...config };
  }

  session(config: Partial<SessionConfig> = {}): Promise<CopilotSession> {
    return this.client.createSession(this.config(config));
  }

  /** Sends one prompt to a new session, and returns the answer. */
  async ask(config: Partial<SessionConfig> = {}, prompt = "Go"): Promise<string | undefined> {
    const session = await this.session(config);
    return (await session.sendAndWait(prompt))?.data.content;
  }

  /** A permission handler that records its requests. */
  deciding(decide: (request: PermissionRequest) => PermissionRequestResult): PermissionHandler {
    return (request) => {
      this.requests.push(request);
      return decide(request);
    };
  }

  seen<T extends SessionEvent["type"]>(type: T): EventOf<T>[] {
    return this.events.filter((event): event is EventOf<T> => event.type === type);
  }

  get warnings(): string {
    return this.seen("session.warning").reduce((text, event) => `${text}${event.data.message}\n`, "");
  }

  write(files: Record<string, string>): void {
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(join(this.dir, name)), { recursive: true });
      writeFileSync(join(this.dir, name), text);
    }
  }

  async close(): Promise<void> {
    for (const client of this.clients.toReversed()) expect(await client.stop(), "errors in stopping").toEqual([]);
    rmSync(this.root, { recursive: true });
  }
}

export function next<T extends SessionEvent["type"]>(session: CopilotSession, type: T): Promise<EventOf<T>> {
  return new Promise((resolve) => session.on(type, resolve));
}

export const test = base.extend<{ model: ScriptedModel; world: World }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's dependencies from this pattern.
  model: async ({}, use) => {
    const model = new ScriptedModel();
    await model.start();
    await use(model);
    model.stop();
  },
  world: async ({ model }, use) => {
    const world = new World(model);
    await use(world);
    await world.close();
  },
});

export { expect };
