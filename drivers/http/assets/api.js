// Requests to the scheduler, and the token that they carry.

/** @import { Replies } from "./replies.js" */

const PATIENCE_MS = 30_000;
const TOKEN_KEY = "longshore-token";

/** The server answered, but not with what was asked for. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** A browser may forbid storage. The token then lasts until the page is left. */
function storage() {
  try {
    return sessionStorage;
  } catch {
    return null;
  }
}

let token = storage()?.getItem(TOKEN_KEY) ?? "";

export const hasToken = () => token !== "";

/** @param {string} value Empty to forget it. */
export function setToken(value) {
  token = value;
  storage()?.setItem(TOKEN_KEY, value);
}

/**
 * @template {keyof Replies} R
 * @param {R} route
 * @param {Record<string, string | number>} query Empty values are left out.
 * @returns {Promise<Replies[R]>}
 */
export async function get(route, query = {}) {
  const url = new URL(`api/v1/${route}`, location.href);
  for (const [key, value] of Object.entries(query)) {
    if (value !== "") url.searchParams.set(key, String(value));
  }
  const reply = await ask(url);
  // The reply is the leader's, whichever replica was asked.
  const isRelayed = reply.headers.has("longshore-via-standby");
  const body = await reply.json();
  return route === "overview" ? { ...body, isRelayed } : body;
}

/** A plain link would not carry the token. @param {HTMLAnchorElement} link */
export async function download({ href, pathname }) {
  const file = document.createElement("a");
  file.href = URL.createObjectURL(await (await ask(href)).blob());
  file.download = pathname.slice(pathname.lastIndexOf("/") + 1);
  file.click();
  URL.revokeObjectURL(file.href);
}

/** @param {URL | string} url */
async function ask(url) {
  const reply = await fetch(url, {
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    cache: "no-store",
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  if (reply.ok) return reply;
  const body = await reply.json().catch(() => null);
  throw new Refusal(reply.status, body?.message ?? `status ${reply.status}`);
}
