import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

/** A chat completion request, reduced to what tests look at. */
export interface Request {
  model: string;
  authorization: string | undefined;
  effort: string | undefined;
  system: string;
  tools: string[];
  /** The text of each message after the system prompt. */
  messages: string[];
}

export type Reply = string | { call: string; args: object } | { status: number };
export type Step = Reply | ((request: Request) => Reply | Promise<Reply>);

export function call(name: string, args: object = {}): Reply {
  return { call: name, args };
}

/** A step that resolves `reached` when the model is asked, and replies only after `release` is called. */
export function held(reply: Reply): { step: Step; reached: Promise<unknown>; release: () => void } {
  const signals = new EventTarget();
  const reached = once(signals, "reached");
  const released = once(signals, "released");
  return {
    step: async () => {
      signals.dispatchEvent(new Event("reached"));
      await released;
      return reply;
    },
    reached,
    release: () => signals.dispatchEvent(new Event("released")),
  };
}

interface Body {
  reasoning_effort?: string;
  model: string;
  tools?: { function: { name: string } }[];
  messages: { content: string | null }[];
}

/** A model on loopback that speaks OpenAI's chat completions, and answers each request with the next step. */
export class ScriptedModel {
  readonly requests: Request[] = [];
  private readonly steps: Step[] = [];
  private readonly server = createServer((request, response) => void this.answer(request, response));

  async start(): Promise<void> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
  }

  stop(): void {
    this.server.close().closeAllConnections();
  }

  get url(): string {
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}/v1`;
  }

  script(...steps: Step[]): void {
    this.steps.push(...steps);
  }

  /** The request at an index, which counts from the end if it is negative. */
  request(index: number): Request {
    const request = this.requests.at(index);
    if (!request) throw new Error(`The model got only ${this.requests.length} requests.`);
    return request;
  }

  /** The last message of a request, such as a tool's result. */
  lastMessage(index = -1): string {
    return this.request(index).messages.at(-1) ?? "";
  }

  private async answer(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    // Handoff asks a server of its own for the context window, which this one does not tell.
    if (incoming.method !== "POST") {
      response.writeHead(404).end();
      return;
    }
    const body = (await json(incoming)) as Body;
    const [system = "", ...messages] = body.messages.map((message) => message.content ?? "");
    const tools = (body.tools ?? []).map((tool) => tool.function.name);
    const request = {
      model: body.model,
      authorization: incoming.headers.authorization,
      system,
      tools,
      messages,
      effort: body.reasoning_effort,
    };
    this.requests.push(request);
    const id = `call_${this.requests.length}`;
    const step = this.steps.shift() ?? { status: 400 };
    const reply = typeof step === "function" ? await step(request) : step;
    if (typeof reply === "object" && "status" in reply) {
      response
        .writeHead(reply.status, { "Content-Type": "application/json" })
        .end('{"error":{"message":"The script says no."}}');
      return;
    }
    const send = (delta: object, reason: string | null = null) =>
      response.write(`data: ${JSON.stringify({ id, choices: [{ index: 0, delta, finish_reason: reason }] })}\n\n`);
    response.writeHead(200, { "Content-Type": "text/event-stream" });
    if (typeof reply === "string") {
      for (const word of reply.split(/(?<= )/)) send({ role: "assistant", content: word });
      send({}, "stop");
    } else {
      const requested = { name: reply.call, arguments: JSON.stringify(reply.args) };
      send({ role: "assistant", tool_calls: [{ index: 0, id, type: "function", function: requested }] }, "tool_calls");
    }
    response.end("data: [DONE]\n\n");
  }
}
