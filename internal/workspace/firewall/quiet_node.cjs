// With NODE_USE_ENV_PROXY, Node.js 22 starts every process with a warning, which fails tests that read its stderr.
for (const print of process.listeners("warning")) {
  process.off("warning", print);
  process.on("warning", (warning) => warning.code === "UNDICI-EHPA" || print(warning));
}
