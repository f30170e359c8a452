// Runs the real binary.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";

/**
 * @typedef {object} Summary
 * @property {Record<string, number>} asks
 * @property {Record<string, number>} allocated
 * @property {{app: string, reason: string}[]} waiting
 */

/**
 * Simulates, writes a report and serves the dashboard, in a folder of its own that has `files`.
 * @param {string[]} args
 * @param {Record<string, string | object>} files An object is written as JSON, which is YAML too.
 */
export async function simulate(args, files = {}) {
  const folder = mkdtempSync(join(tmpdir(), "longshore-"));
  for (const [name, content] of Object.entries(files)) {
    writeFileSync(
      join(folder, name),
      typeof content === "string" ? content : JSON.stringify(content),
    );
  }
  const outputs = ["--threads", "1", "--report", "report.html", "--listen", "127.0.0.1:0"];
  const child = spawn(resolve(process.env.LONGSHORE ?? ""), ["simulate", ...args, ...outputs], {
    cwd: folder,
  });
  const stop = () => {
    child.kill();
    rmSync(folder, { recursive: true, force: true });
  };
  process.once("exit", stop);

  const printed = { stdout: "", stderr: "" };
  child.stdout.setEncoding("utf8").on("data", (text) => (printed.stdout += text));
  /** @type {Promise<string>} */
  const announced = new Promise((found) => {
    child.stderr.setEncoding("utf8").on("data", (text) => {
      const address = /^The dashboard is at (\S+) /m.exec((printed.stderr += text));
      if (address) found(address[1]);
    });
  });
  const closed = once(child, "close");
  const dashboard = await Promise.race([announced, closed.then(() => null)]);
  if (!dashboard) throw new Error(`longshore ended with ${child.exitCode}:\n${printed.stderr}`);
  return {
    dashboard,
    report: pathToFileURL(join(folder, "report.html")).href,
    /** What `--json` printed, once all of it has come through the pipe. @returns {Promise<Summary>} */
    async summary() {
      while (!printed.stdout.endsWith("\n}\n")) await once(child.stdout, "data");
      return JSON.parse(printed.stdout);
    },
    /** Ends the server, and gives all that it printed. */
    async stop() {
      stop();
      await closed;
      return printed;
    },
  };
}
