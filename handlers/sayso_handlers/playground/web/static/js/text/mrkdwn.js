// Slack's own markup, and the text objects that carry it.

import { h } from "../dom.js";
import { formatDate } from "./dates.js";
import { withEmoji } from "./emoji.js";
import {
  BARE_URL,
  broadcast,
  channelMention,
  drawWith,
  groupMention,
  link,
  scan,
  userMention,
} from "./pieces.js";

const FENCE = /\n?```\n?([^]+?)\n?```\n?/g;
const QUOTE = /(?:^(?:>|&gt;).*\n?)+/gm;
const TOKEN = /<([^<>\n]+)>/g;
const EMPHASIS =
  /(?<![\p{L}\p{N}])(?<mark>[*_~])(?!\s|\k<mark>)(?<inner>.+?)(?<!\s)\k<mark>(?![\p{L}\p{N}])/u;
const INLINE = new RegExp(
  [
    "`(?<code>[^`\\n]+)`",
    "<(?<token>[^<>\\n]+)>",
    `(?<url>${BARE_URL.source})`,
    EMPHASIS.source,
  ].join("|"),
  "gu",
);
const MARKS = { "*": "b", _: "i", "~": "s" };

export const TEXTS = {
  plain_text: ({ text, emoji }) => h("span.text", emoji === false ? text : withEmoji(text)),
  mrkdwn: ({ text }) => h("span.text", mrkdwn(text)),
};

export const textObject = (object) => drawWith(TEXTS, object);

export function mrkdwn(text) {
  return scan(text, FENCE, ([, code]) => h("pre", tokensOnly(code)), prose);
}

function prose(text) {
  const quote = ([lines]) => h("blockquote", inline(lines.replace(/^(>|&gt;) ?/gm, "").trimEnd()));
  return scan(text, QUOTE, quote, inline);
}

function inline(text) {
  return scan(text, INLINE, inlineMatch, (rest) => withEmoji(unescape(rest)));
}

function inlineMatch({ groups: { code, token, url, mark, inner } }) {
  if (code) return h("code", tokensOnly(code));
  if (token) return drawToken(token);
  return url ? link(unescape(url)) : h(MARKS[mark], inline(inner));
}

function tokensOnly(text) {
  return scan(text, TOKEN, ([, token]) => drawToken(token), unescape);
}

/** What stands between angle brackets: a mention, a date or a link. */
export function drawToken(token) {
  const [target, label] = unescape(token).split(/\|(.*)/);
  const [command, argument, format, url] = target.split("^");
  if (target.startsWith("@")) return userMention(target.slice(1));
  if (target.startsWith("#")) return channelMention(target.slice(1));
  if (/^!(here|channel|everyone)$/.test(target)) return broadcast(target.slice(1));
  if (command === "!subteam") return groupMention(argument);
  if (command === "!date" && format && /^\d+$/.test(argument)) {
    return link(url ?? "", formatDate(argument, format));
  }
  return /^\w+:/.test(target) ? link(target, label) : (label ?? `<${target}>`);
}

function unescape(text) {
  return text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");
}
