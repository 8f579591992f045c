import { once } from "node:events";
import type { AddressInfo, Server } from "node:net";

/** Starts a test's own server on a free port, and returns its address. */
export async function listen(server: Server): Promise<string> {
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${String((server.address() as AddressInfo).port)}`;
}
