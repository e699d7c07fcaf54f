// Rich text, whose words are always literal.

import { h } from "../dom.js";
import { formatDate } from "./dates.js";
import { emoji } from "./emoji.js";
import {
  broadcast,
  channelMention,
  codeBlock,
  drawWith,
  groupMention,
  link,
  userMention,
} from "./pieces.js";

const STYLES = { code: "code", bold: "b", italic: "i", strike: "s", underline: "u" };

export const RICH_TEXT = {
  rich_text_section: (part) => h("div.text", children(part)),
  rich_text_quote: (part) => h("blockquote.text", children(part)),
  rich_text_preformatted: preformatted,
  rich_text_list: list,

  text: ({ text }) => text,
  link: ({ url, text }) => link(url, text),
  emoji: ({ name }) => emoji(name),
  user: ({ user_id }) => userMention(user_id),
  usergroup: ({ usergroup_id }) => groupMention(usergroup_id),
  channel: ({ channel_id }) => channelMention(channel_id),
  broadcast: ({ range }) => broadcast(range),
  date: ({ timestamp, format, url }) => link(url ?? "", formatDate(timestamp, format)),
};

export const richText = (block) => h("div.rich", children(block));

function children({ elements }) {
  return elements.map((element) =>
    Object.entries(STYLES)
      // A list's style is a string, and strings have methods named bold and strike.
      .filter(([style]) => element.style?.[style] === true)
      .reduce((node, [, tag]) => h(tag, node), drawWith(RICH_TEXT, element)),
  );
}

function preformatted(part) {
  if (!part.language) return h("pre", children(part));
  return codeBlock(h("pre", children(part)).textContent, part.language);
}

function list(part) {
  const items = children(part).map((item) => h("li", item));
  const node = h(part.style === "ordered" ? "ol" : "ul", { start: (part.offset ?? 0) + 1 }, items);
  node.style.marginLeft = `${(part.indent ?? 0) * 1.5}em`;
  return node;
}
