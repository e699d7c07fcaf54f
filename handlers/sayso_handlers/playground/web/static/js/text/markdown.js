// Markdown arrives from the server as a tree of elements, so that no HTML is ever parsed here.

import { h } from "../dom.js";
import { store } from "../store.js";
import { withEmoji } from "./emoji.js";
import { drawToken } from "./mrkdwn.js";
import { BARE_URL, codeBlock, link, scan } from "./pieces.js";

const MENTION = /<(@[UW][A-Z0-9]+|#[CG][A-Z0-9]+|!(?:here|channel|everyone|subteam\^\w+))>/;
const MENTION_OR_URL = new RegExp(`${MENTION.source}|${BARE_URL.source}`, "gu");

export function markdown({ text }) {
  return h("div.markdown", store.seen.markdown[text].map(draw));
}

function draw(node) {
  if (typeof node === "string") {
    const drawMatch = ([url, token]) => (token ? drawToken(token) : link(url));
    return scan(node, MENTION_OR_URL, drawMatch, withEmoji);
  }
  const { tag, attributes, children } = node;
  if (tag === "pre") return codeBlock(children[0], attributes.language);
  if (tag === "code") return h("code", children);
  if (tag === "a") return link(attributes.href, words(node) || attributes.href);
  const element = h(tag, attributes, children.map(draw));
  return tag === "table" ? h("div.table", { tabindex: 0 }, element) : element;
}

function words(node) {
  return typeof node === "string" ? node : node.children.map(words).join("");
}
