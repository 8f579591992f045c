import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { expect } from "@playwright/test";

const bin = join(import.meta.dirname, "..", "..", "bin");

export interface Scenario {
  title: string;
  body: string;
}

/** The line that `demo -json` prints. */
export interface Details {
  url: string;
  signInLink: string;
  adminToken: string;
  repository: string;
  scenarios: Record<"fix" | "revise" | "escalate" | "release" | "quote", Scenario>;
  model: { url: string; name: string; key: string };
  github: { url: string; webhookSecret: string; machineLogin: string; machineToken: string; maintainerToken: string };
}

/** The demo program, which runs the real handoff binary with a fake GitHub and a scripted model. */
export class DemoProcess {
  output = "";
  private readonly child;
  private readonly closed;

  constructor(flags: string[]) {
    this.child = spawn(join(bin, "demo"), ["-handoff", join(bin, "handoff"), ...flags], {
      stdio: ["pipe", "pipe", "inherit"],
    });
    this.child.stdout.setEncoding("utf8").on("data", (text: string) => (this.output += text));
    this.closed = once(this.child, "close");
  }

  /** Waits for the pattern in the output, and returns its first group. */
  async printed(pattern: RegExp): Promise<string> {
    await expect.poll(() => this.output, { intervals: [50], timeout: 60_000 }).toMatch(pattern);
    return pattern.exec(this.output)?.[1] ?? "";
  }

  /** Lets the model answer the scenario that -hold named. */
  release(): void {
    this.child.stdin.write("release\n");
  }

  /** Ends the demo as Ctrl-C would, and returns its exit code. */
  async stop(): Promise<number | null> {
    this.child.kill("SIGINT");
    await this.closed;
    return this.child.exitCode;
  }
}

export function promptOf(scenario: Scenario): string {
  return `${scenario.title}\n\n${scenario.body}`;
}

async function call<T>(address: string, token: string, body?: object): Promise<T> {
  const response = await fetch(address, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
  const text = await response.text();
  expect(response.ok, `${address} answered ${text}`).toBe(true);
  return JSON.parse(text) as T;
}

/** Calls Handoff's API as the admin. With a body, it is a POST. */
export function handoffAPI<T>(demo: Details, path: string, body?: object): Promise<T> {
  return call(`${demo.url}/api${path}`, demo.adminToken, body);
}

/** Calls the sample repository's API on the fake GitHub, as its maintainer. With a body, it is a POST. */
export function githubAPI<T>(demo: Details, path: string, body?: object): Promise<T> {
  return call(`${demo.github.url}/api/v3/repos/${demo.repository}${path}`, demo.github.maintainerToken, body);
}

export function submit(demo: Details, scenario: Scenario): Promise<{ id: string; html_url: string }> {
  return handoffAPI(demo, `/agents/repos/${demo.repository}/tasks`, {
    prompt: promptOf(scenario),
    create_pull_request: true,
  });
}

export interface PullRequest {
  number: number;
  draft: boolean;
  body: string;
  html_url: string;
  head: { ref: string };
}
