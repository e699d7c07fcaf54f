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
  table,
  plan,
  task_card: task,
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

export const CELLS = { rich_text: richText, raw_text: ({ text }) => h("span.text", text) };
const TASK_MARKS = { pending: "○", in_progress: "◐", complete: "✓", error: "✗" };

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

/** As in Slack, the first row is the heading. */
function table({ rows, column_settings: columns = [] }) {
  const cell = (tag) => (content, column) => {
    const { align, is_wrapped } = columns[column] ?? {};
    return h(is_wrapped ? tag : `${tag}.unwrapped`, { align }, drawWith(CELLS, content));
  };
  const drawn = rows.map((row, number) => h("tr", row.map(cell(number ? "td" : "th"))));
  return h("div.table", { tabindex: 0 }, h("table", drawn));
}

function plan({ title, tasks }) {
  return h("details.plan", { open: true }, h("summary", title), tasks.map(task));
}

function task({ title, status }) {
  const mark = h("i", { role: "img", "aria-label": status.replace("_", " ") }, TASK_MARKS[status]);
  return h("div.task", { "data-status": status }, mark, h("span", title));
}
