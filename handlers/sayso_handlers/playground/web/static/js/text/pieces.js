// What mrkdwn, rich text and Markdown have in common.

import { h } from "../dom.js";
import { addressOf, nameOf, store } from "../store.js";

export const BARE_URL = /https?:\/\/[^\s<>"`]*[^\s<>"`.,;:!?')\]}*_~]/u;

const SLACK_LINK =
  /^https:\/\/(?:[\w-]+\.)?slack\.(?:com|example)\/archives\/(\w+)(?:\/p(\d+)(\d{6}))?\/?(?:\?(.*))?$/;

export const isSafeUrl = (url) => /^(https?:\/\/|mailto:)/i.test(url);

/** Any other kind of address is shown as its label alone. */
export function link(url, label = url) {
  if (!isSafeUrl(url)) return h("span", label);
  const href = addressInside(url);
  if (href) return h("a", { href }, label);
  return h("a", { href: url, title: url, target: "_blank", rel: "noopener noreferrer" }, label);
}

export function openUrl(url) {
  if (!url || !isSafeUrl(url)) return;
  const inside = addressInside(url);
  if (inside) location.assign(inside);
  else open(url, "_blank", "noopener,noreferrer");
}

/** Where on this page a link to one of the playground's channels or messages leads. */
function addressInside(url) {
  const [, channel, seconds, fraction, query] = url.match(SLACK_LINK) ?? [];
  if (!Object.hasOwn(store.seen.latest, channel)) return null;
  const message = seconds ? `${seconds}.${fraction}` : "";
  return addressOf({ channel, thread: new URLSearchParams(query).get("thread_ts") ?? message });
}

export const userMention = (id) => mention(`@${nameOf(id)}`, id === store.place.user);

export const broadcast = (range) => mention(`@${range}`, true);

export function groupMention(id) {
  const group = store.seen.groups.find((group) => group.id === id);
  return mention(`@${group?.handle ?? id}`, group?.users.includes(store.place.user));
}

export function channelMention(id) {
  const channel = store.seen.channels.find((channel) => channel.id === id);
  if (!channel) return mention(`#${id}`);
  return h("a.mention", { href: addressOf({ channel: id, thread: "" }) }, `#${channel.name}`);
}

function mention(label, meansMe) {
  return h(meansMe ? "span.mention.me" : "span.mention", label);
}

const DIFF_LINES = { "+": "span.added", "-": "span.removed", "@": "span.quiet" };

export function codeBlock(text, language) {
  if (language !== "diff") return h("pre", text);
  const lines = text.replace(/\n$/, "").split("\n");
  return h(
    "pre.diff",
    lines.map((line) => h(DIFF_LINES[line[0]] ?? "span", `${line}\n`)),
  );
}

/** Split text at a global pattern's matches, and draw the matches and what lies between. */
export function scan(text, pattern, drawMatch, drawRest) {
  const nodes = [];
  let end = 0;
  for (const match of text.matchAll(pattern)) {
    nodes.push(drawRest(text.slice(end, match.index)), drawMatch(match));
    end = match.index + match[0].length;
  }
  return [...nodes, drawRest(text.slice(end))];
}

/** Nothing is left out silently. */
export function unsupported(type) {
  return h("span.unsupported", `The playground cannot draw “${type}”.`);
}

/** Draw a Block Kit node with the function that `drawers` has for its type. */
export function drawWith(drawers, node, ...rest) {
  if (!Object.hasOwn(drawers, node.type)) return unsupported(node.type);
  return drawers[node.type](node, ...rest);
}
