import type { AxeBuilder } from "@axe-core/playwright";

export async function seriousFindings(axe: AxeBuilder): Promise<string[]> {
  // There are no frames, so the legacy mode finds as much, without opening a page for each run.
  const { violations } = await axe.setLegacyMode().analyze();
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map(({ target }) => `${id}: ${target.join(" ")}`));
}
