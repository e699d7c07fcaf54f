// A list that drops from a control, which keeps the focus and steers it by keyboard.

import { h } from "./dom.js";

let menus = 0;

/** Items are {label, note}, with whatever else `onPick` needs. */
export function menu(owner, onPick) {
  const node = h("div.menu", { id: `menu-${++menus}`, role: "listbox", popover: "manual" });
  let items = [];
  let active = 0;

  function show(offered) {
    items = offered;
    if (!items.length || !node.isConnected) return hide();
    node.replaceChildren(...items.map(option));
    node.togglePopover(true);
    owner.ariaExpanded = true;
    place();
    activate(0);
  }

  function hide() {
    items = [];
    if (node.matches(":popover-open")) node.hidePopover();
    owner.ariaExpanded = false;
    owner.removeAttribute("aria-activedescendant");
  }

  function option(item, index) {
    const attributes = { id: `${node.id}-${index}`, role: "option", onclick: () => pick(item) };
    return h("div", attributes, item.label, item.note && h("small", item.note));
  }

  function pick(item) {
    hide();
    onPick(item);
  }

  function activate(index) {
    active = (index + items.length) % items.length;
    [...node.children].forEach((child, at) => (child.ariaSelected = at === active));
    node.children[active].scrollIntoView({ block: "nearest" });
    owner.setAttribute("aria-activedescendant", node.children[active].id);
  }

  function place() {
    const { top, bottom, left, width } = owner.getBoundingClientRect();
    node.style.left = 0; // Where it last stood may leave it too little room to be measured.
    node.style.minWidth = `${Math.min(width, 320)}px`;
    const fitsBelow = bottom + node.offsetHeight + 12 < innerHeight;
    node.style.top = `${fitsBelow ? bottom + 4 : Math.max(4, top - node.offsetHeight - 4)}px`;
    node.style.left = `${Math.max(4, Math.min(left, innerWidth - node.offsetWidth - 8))}px`;
  }

  const keys = {
    ArrowDown: () => activate(active + 1),
    ArrowUp: () => activate(active - 1),
    Enter: () => pick(items[active]),
    Escape: hide,
  };
  if (owner.matches("textarea")) keys.Tab = keys.Enter;

  owner.setAttribute("aria-controls", node.id);
  owner.addEventListener("blur", hide);
  owner.addEventListener("keydown", (event) => {
    if (!items.length || !keys[event.key] || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    keys[event.key]();
  });
  node.addEventListener("mousedown", (event) => event.preventDefault());
  return { node, show, hide };
}
