// Block Kit's blocks. The host, described in surface.js, links their controls to the app.

import { h } from "../dom.js";
import { markdown } from "../text/markdown.js";
import { TEXTS, textObject } from "../text/mrkdwn.js";
import { drawWith } from "../text/pieces.js";
import { richText } from "../text/rich_text.js";
import { drawElement, image } from "./elements.js";

export const BLOCKS = {
  section,
  input,
  markdown,
  rich_text: richText,
  header: ({ text }) => h("h3.heading", textObject(text)),
  divider: () => h("hr"),
  context: ({ elements }) =>
    h(
      "div.context",
      elements.map((element) => drawWith({ ...TEXTS, image }, element)),
    ),
  actions: ({ elements }, host) =>
    h(
      "div.actions",
      elements.map((element) => drawElement(element, host)),
    ),
  image: (block) =>
    h("figure", block.title && h("figcaption", textObject(block.title)), image(block)),
};

function section({ text, fields, accessory }, host) {
  return h(
    "div.section",
    h("div", text && textObject(text), fields && h("div.fields", fields.map(textObject))),
    accessory && drawElement(accessory, host),
  );
}

function input({ label, element, hint, optional, dispatch_action }, host) {
  const title = textObject(label);
  const send = dispatch_action ? host.send : async () => true;
  return h(
    "div.input",
    h("div.label", title, optional && h("small", " (optional)")),
    drawElement(element, { ...host, send, dispatches: dispatch_action, label: title.textContent }),
    hint && h("small", textObject(hint)),
    h("p.problem", { role: "alert" }),
  );
}
