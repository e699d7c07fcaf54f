import { h } from "../dom.js";
import { nameOf, store } from "../store.js";

const HUES = [15, 245, 160, 320, 70, 200, 290, 120];

export function avatar(id) {
  if (id === store.seen.bot.id) return h("img.avatar", { src: "/static/icon.svg", alt: "" });
  const node = h("span.avatar", { "aria-hidden": "true", "data-initial": [...nameOf(id)][0] });
  const position = store.seen.people.findIndex((person) => person.id === id);
  node.style.setProperty("--hue", HUES.at(position % HUES.length));
  return node;
}
