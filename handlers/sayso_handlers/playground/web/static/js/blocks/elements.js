// Block Kit's elements. One that holds a value has a `read` function, which returns it plain.

import { h } from "../dom.js";
import { menu } from "../menu.js";
import { textObject } from "../text/mrkdwn.js";
import { drawWith, isSafeUrl, openUrl } from "../text/pieces.js";
import { SELECTS, asItem } from "./selects.js";

export const ELEMENTS = {
  ...SELECTS,
  button,
  overflow,
  image,
  radio_buttons: (element, host) => ticks("radio", element, host),
  checkboxes: (element, host) => ticks("checkbox", element, host),
  datepicker(element, host) {
    const onchange = () => host.send(element, node.read());
    const node = field("input", { type: "date", max: "9999-12-31", onchange }, element, host);
    return node;
  },
  plain_text_input: (element, host) => typed({}, element, host),
  // Not type="number", which would pass off a mistyped number as an empty one.
  number_input: (element, host) => typed({ inputmode: "decimal" }, element, host),
};

export function drawElement(element, host) {
  const node = drawWith(ELEMENTS, element, host);
  if (node.read) node.dataset.holdsValue = "";
  if (element.focus_on_load) (node.querySelector("input") ?? node).autofocus = true;
  return node;
}

export function image({ image_url, alt_text }) {
  const src = isSafeUrl(image_url ?? "") ? image_url : null;
  return h("img", { src, alt: alt_text, title: alt_text });
}

function button(element, host) {
  const node = h(
    `button.button.${element.style ?? "plain"}`,
    { type: "button", "aria-label": element.accessibility_label, onclick },
    textObject(element.text),
  );
  async function onclick() {
    if (node.ariaBusy === "true") return;
    node.ariaBusy = true;
    await host.send(element, null, () => openUrl(element.url));
    node.ariaBusy = false;
  }
  return node;
}

function overflow(element, host) {
  const attributes = { type: "button", "aria-label": "More options", "aria-haspopup": "listbox" };
  const opener = h("button.button", attributes, "⋯");
  const options = menu(opener, ({ value, option }) =>
    host.send(element, value, () => openUrl(option.url)),
  );
  opener.addEventListener("click", () => {
    opener.focus();
    if (opener.ariaExpanded === "true") options.hide();
    else options.show(element.options.map((option) => asItem(option)));
  });
  return h("div.overflow", opener, options.node);
}

let tickGroups = 0;

function ticks(type, element, host) {
  const name = `ticks-${++tickGroups}`;
  const initial = element.initial_options ?? [element.initial_option];
  let accepted = initial.map((option) => option?.value);
  const boxes = element.options.map(({ value }) =>
    h("input", { type, name, value, checked: accepted.includes(value) }),
  );
  const labels = element.options.map(({ text, description }, index) => {
    const note = description && h("small", textObject(description));
    return h("label", boxes[index], h("span", textObject(text), note));
  });
  const ticked = () => boxes.filter((box) => box.checked).map((box) => box.value);
  const read = () => (type === "radio" ? (ticked()[0] ?? null) : ticked());
  async function onchange() {
    if (await host.send(element, read())) accepted = ticked();
    else for (const box of boxes) box.checked = accepted.includes(box.value);
  }
  const role = type === "radio" ? "radiogroup" : "group";
  const node = h("div.ticks", { role, "aria-label": host.label, onchange }, labels);
  return Object.assign(node, { read });
}

function field(tag, attributes, element, host) {
  const placeholder = element.placeholder?.text;
  const node = h(`${tag}.field`, {
    ...attributes,
    placeholder,
    "aria-label": host.label ?? placeholder,
  });
  node.value = element.initial_value ?? element.initial_date ?? "";
  node.read = () => node.value || null;
  return node;
}

function typed(attributes, element, host) {
  const node = field(element.multiline ? "textarea" : "input", attributes, element, host);
  if (!host.dispatches) return node;
  const triggers = element.dispatch_action_config?.trigger_actions_on ?? ["on_enter_pressed"];
  const send = (trigger) => triggers.includes(trigger) && host.send(element, node.read());
  node.addEventListener("input", () => send("on_character_entered"));
  node.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.shiftKey && send("on_enter_pressed"))
      event.preventDefault();
  });
  return node;
}
