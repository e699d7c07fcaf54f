// Every kind of select: a box to type in, and a list of what matches.

import { h } from "../dom.js";
import { menu } from "../menu.js";
import { myChannels, nameOf, placeName, store } from "../store.js";
import { textObject } from "../text/mrkdwn.js";

const MOST_SHOWN = 100;

export function asItem(option, group) {
  const note = option.description?.text ?? group?.label.text;
  return { value: option.value, label: textObject(option.text).textContent, note, option };
}

function offered({ options = [], option_groups = [] }) {
  const grouped = option_groups.flatMap((group) => group.options.map((one) => asItem(one, group)));
  return [...options.map((option) => asItem(option)), ...grouped];
}

function matching(items, query) {
  return items.filter(({ label }) => label.toLowerCase().includes(query.toLowerCase()));
}

const asPerson = (id) => ({ value: id, label: nameOf(id) });
const asConversation = (id) =>
  /^[UW]/.test(id) ? asPerson(id) : { value: id, label: placeName(id) };

// Where the choices come from, and what is chosen at first.
const STATIC = {
  search: (query, element) => matching(offered(element), query),
  initial: (element) => initial(element, "option").map((option) => asItem(option)),
};
const EXTERNAL = {
  ...STATIC,
  search: async (query, element, host) => offered(await host.suggest(element, query)),
};
const USERS = {
  search: (query) =>
    matching(
      store.seen.users.map(({ id }) => asPerson(id)),
      query,
    ),
  initial: (element) => initial(element, "user").map(asPerson),
};
const CONVERSATIONS = {
  search: (query, element) => matching(conversations(element.filter).map(asConversation), query),
  initial: (element) => initial(element, "conversation").map(asConversation),
};

function conversations({ include } = {}) {
  const kinds = [
    ...myChannels().map((channel) => [channel.id, channel.private ? "private" : "public"]),
    ...store.seen.people.map(({ id }) => [id, "im"]),
  ];
  return kinds.filter(([, kind]) => include?.includes(kind) ?? true).map(([id]) => id);
}

function initial(element, noun) {
  return [element[`initial_${noun}s`] ?? element[`initial_${noun}`] ?? []].flat();
}

export const SELECTS = {
  static_select: select(STATIC),
  multi_static_select: select(STATIC),
  external_select: select(EXTERNAL),
  users_select: select(USERS),
  multi_users_select: select(USERS),
  conversations_select: select(CONVERSATIONS),
};

function select(source) {
  return (element, host) => {
    const many = element.type.startsWith("multi_");
    const placeholder = element.placeholder?.text ?? "Select…";
    const box = h("input", { role: "combobox", "aria-label": host.label ?? placeholder });
    const chips = h("span.chips");
    const options = menu(box, (item) => choose(many ? [...chosen, item] : [item]));
    let chosen;

    const read = () => (many ? chosen.map(({ value }) => value) : (chosen[0]?.value ?? null));

    function show(items) {
      chosen = items;
      chips.replaceChildren(...(many ? chosen.map(chip) : []));
      box.value = many ? "" : (chosen[0]?.label ?? "");
      box.placeholder = chosen.length ? "" : placeholder;
    }

    async function choose(items) {
      const before = chosen;
      if (items.length > (element.max_selected_items ?? Infinity)) return show(before);
      show(items);
      if (!(await host.send(element, read()))) show(before);
    }

    function chip(item) {
      const onclick = () => choose(chosen.filter((other) => other !== item));
      const attributes = { type: "button", "aria-label": `Remove ${item.label}`, onclick };
      return h("button.chip", attributes, item.label);
    }

    async function search(query) {
      const typed = box.value;
      const found = await source.search(query, element, host);
      if (box.value !== typed || document.activeElement !== box) return;
      const isFree = ({ value }) => !many || !chosen.some((item) => item.value === value);
      options.show(found.filter(isFree).slice(0, MOST_SHOWN));
    }

    box.addEventListener("input", () => search(box.value));
    box.addEventListener("click", () => (box.select(), search("")));
    box.addEventListener("keydown", ({ key }) => key === "ArrowDown" && search(""));
    box.addEventListener("blur", () =>
      !many && !box.value && chosen.length ? choose([]) : show(chosen),
    );
    show(source.initial(element));
    return Object.assign(h("div.field.select", chips, box, options.node), { read });
  };
}
