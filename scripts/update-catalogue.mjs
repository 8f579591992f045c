// Rewrites internal/model/catalogue/models.jsonl from the newest releases of two MIT-licensed collections.
// genai-prices gives vendors' prices and their tiers. Catwalk gives abilities, and the prices that the first lacks.
// Run it with `make catalogue`.
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

// Each seller's name here, in genai-prices and in Catwalk, and which of its models in genai-prices can run an agent.
const sellers = [
  ["anthropic", "anthropic", "anthropic", /^claude-[a-z]+-[4-9]/],
  ["openai", "openai", "openai", /^(gpt-(4o|4\.1|[5-9])|o[3-9])/],
  ["google", "google", "gemini", /^gemini-(2\.5|[3-9])/],
  ["xai", "x-ai", "xai", /^grok-(code|[4-9])/],
  ["deepseek", "deepseek", "deepseek", /^deepseek-(flash|v)/],
  ["mistral", "mistral", null, /^(codestral|devstral|magistral|mistral-(large|medium|small))/],
  ["groq", "groq", "groq", /^$/],
];
const otherPurpose = /audio|tts|realtime|image|transcribe|live|research|search|\.ft-|:/;

const scratch = mkdtempSync(join(tmpdir(), "catalogue-"));

async function readGenaiPrices() {
  execFileSync("npm", ["install", "--silent", "--ignore-scripts", "--prefix", scratch, "@pydantic/genai-prices"]);
  const dir = join(scratch, "node_modules/@pydantic/genai-prices");
  const library = await import(pathToFileURL(join(dir, "dist/index.js")).href);
  const { version } = JSON.parse(readFileSync(join(dir, "package.json"), "utf8"));
  const providers = await library.waitForUpdate();
  return { version, models: (id) => providers.find((provider) => provider.id === id).models };
}

function readCatwalk() {
  // The exit status is ignored: Go names the archive even if the module needs a newer Go, and nothing is compiled.
  const download = spawnSync("go", ["mod", "download", "-json", "charm.land/catwalk@latest"], { cwd: scratch });
  const { Version, Zip } = JSON.parse(download.stdout);
  const read = (id) => execFileSync("unzip", ["-p", Zip, `*/internal/providers/configs/${id}.json`]);
  return { version: Version, models: (id) => (id ? JSON.parse(read(id)).models : []) };
}

const rounded = (dollars) => Number(dollars.toFixed(6));

// A seller that names no price for its cache charges the input price.
function rates(input, output, cacheRead, cacheWrite) {
  return {
    input: rounded(input),
    output: rounded(output),
    cache_read: rounded(cacheRead || input),
    cache_write: rounded(cacheWrite || input),
  };
}

// The last entry that has begun is in force. Where the price depends on the hour, that is the peak price.
function genaiPrice({ prices }) {
  const hasBegun = ({ constraint }) => !constraint?.start_date || new Date(constraint.start_date) <= new Date();
  const current = Array.isArray(prices) ? prices.findLast(hasBegun).prices : prices;
  const parts = ["input", "output", "cache_read", "cache_write"].map((kind) => current[`${kind}_mtok`]);
  if (!parts[0] || !parts[1]) return {};
  const price = rates(...parts.map((part) => part?.base ?? part));
  const tier = parts[0].tiers?.[0];
  if (!tier) return { price };
  const long = rates(...parts.map((part) => part?.tiers?.[0].price ?? part));
  return { price, long_above: tier.start, long_price: long };
}

// Catwalk's two cache fields do not mean the same in every row. Reading is the one that costs less than input, and
// writing is the one that costs up to twice as much.
function catwalkPrice(model) {
  const input = model.cost_per_1m_in;
  if (input < 0 || (input === 0 && !model.id.endsWith(":free"))) return {};
  const cached = [model.cost_per_1m_out_cached, model.cost_per_1m_in_cached];
  const read = cached.find((dollars) => dollars > 0 && dollars < input);
  const write = cached.find((dollars) => dollars > input && dollars <= 2 * input);
  return { price: rates(input, model.cost_per_1m_out, read, write) };
}

function abilities(model) {
  // Catwalk lists "minimal" for later GPT-5 models too, which reject it.
  const isOffered = (level) => level !== "minimal" || !/gpt-5[.-]/.test(model.id);
  return {
    window: model.context_window,
    output: model.default_max_tokens,
    blind: model.supports_attachments ? undefined : true,
    efforts: (model.reasoning_levels ?? []).filter(isOffered),
  };
}

// OpenAI's reasoning models keep 128,000 tokens of a large window for the reply.
function withInputLimit(row) {
  const isShared = /^(openai\/)?gpt-[5-9]/.test(row.name) && row.window >= 400_000;
  return isShared ? { ...row, window: row.window - 128_000 } : row;
}

const undated = (name) => name.replace(/-\d{8}$/, "");

function sellerRows(seller, priced, described, wanted) {
  const rows = new Map();
  for (const model of described) {
    rows.set(undated(model.id), { seller, name: undated(model.id), ...abilities(model), ...catwalkPrice(model) });
  }
  for (const model of priced) {
    if (!rows.has(model.id) && (!wanted.test(model.id) || otherPurpose.test(model.id))) continue;
    const row = rows.get(model.id) ?? { seller, name: model.id, window: model.context_window };
    // Catwalk gives the window that some Claude models had before theirs grew.
    if (seller === "anthropic") row.window = model.context_window;
    rows.set(model.id, { ...row, ...genaiPrice(model) });
  }
  return [...rows.values()];
}

// OpenRouter passes on a maker's price. Catwalk leaves out its tiers, and may give the price of a slower service.
function openRouterRow(model, vendorRows) {
  const row = { seller: "openrouter", name: model.id, ...abilities(model), ...catwalkPrice(model) };
  const plain = (name) => name.split("/").at(-1).replaceAll(".", "-");
  const makers = ["anthropic", "openai", "google", "xai"];
  const same = vendorRows.find((v) => makers.includes(v.seller) && plain(v.name) === plain(row.name) && v.price);
  return same ? { ...row, price: same.price, long_above: same.long_above, long_price: same.long_price } : row;
}

function regionalRow(model) {
  return { seller: "anthropic-regional", name: model.id.replace("regional.anthropic.", ""), ...genaiPrice(model) };
}

try {
  const genai = await readGenaiPrices();
  const catwalk = readCatwalk();
  const vendorRows = sellers.flatMap(([seller, inGenai, inCatwalk, wanted]) =>
    sellerRows(seller, genai.models(inGenai), catwalk.models(inCatwalk), wanted),
  );
  const isRegionalClaude = (model) => /^regional\.anthropic\.claude-[a-z]+-[4-9]/.test(model.id);
  const rows = [
    ...vendorRows,
    ...genai.models("aws").filter(isRegionalClaude).map(regionalRow),
    ...catwalk.models("openrouter").map((model) => openRouterRow(model, vendorRows)),
  ];
  const lines = rows.map((row) => JSON.stringify(withInputLimit(row)) + "\n");
  writeFileSync(new URL("../internal/model/catalogue/models.jsonl", import.meta.url), lines.sort().join(""));
  console.log(`Wrote ${rows.length} models from genai-prices ${genai.version} and Catwalk ${catwalk.version}.`);
} finally {
  rmSync(scratch, { recursive: true });
}
