// Building and updating the page. Strings only ever become text nodes.

export const $ = (selector, root = document) => root.querySelector(selector);

/** h("a.link", {href, onclick}, ...children). Absent attributes and children are skipped. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

/** Leaves the node alone if nothing changed, so that a selection in it survives. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

const drawnFrom = new WeakMap();

/**
 * Make the container's children match the entries: {key, data, draw, update}.
 * A child is drawn again only when its data changes, which is what keeps focus and typing safe.
 */
export function sync(container, entries) {
  const before = new Map([...container.children].map((node) => [drawnFrom.get(node).key, node]));
  const focused = [...container.children].find((node) => node.contains(document.activeElement));
  const focusedAt = focused && focusables(focused).indexOf(document.activeElement);

  const nodes = entries.filter(Boolean).map(({ key, data, draw, update }) => {
    const signature = JSON.stringify(data);
    let node = before.get(key);
    if (!node || drawnFrom.get(node).signature !== signature) {
      node = draw();
      drawnFrom.set(node, { key, signature });
    }
    update?.(node);
    return node;
  });
  const kept = new Set(nodes);
  for (const node of before.values()) if (!kept.has(node)) node.remove();
  nodes.forEach((node, index) => {
    if (container.children[index] !== node) container.insertBefore(node, container.children[index]);
  });

  if (focused && document.activeElement === document.body) {
    const heir = nodes.find((node) => drawnFrom.get(node).key === drawnFrom.get(focused).key);
    const target = (heir && focusables(heir)[focusedAt]) ?? container.closest("[tabindex]");
    target?.focus({ preventScroll: true });
  }
}

const FOCUSABLE = "a[href], button, input, textarea, summary, [tabindex]";

function focusables(node) {
  return [node, ...node.querySelectorAll(FOCUSABLE)];
}

/** Keep a scroller at its end as it fills, unless the reader has scrolled up. */
export function followEnd(scroller) {
  let following = true;
  let lastTop = 0;
  let lastHeight = 0;
  const follow = () => {
    if (following) scroller.scrollTop = scroller.scrollHeight;
    [lastTop, lastHeight] = [scroller.scrollTop, scroller.scrollHeight];
  };
  scroller.addEventListener("scroll", () => {
    const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 8;
    // A card that loses its buttons also moves the top up, and that is not the reader's doing.
    const byReader = scroller.scrollTop < lastTop && scroller.scrollHeight === lastHeight;
    following = atEnd || (following && !byReader);
    [lastTop, lastHeight] = [scroller.scrollTop, scroller.scrollHeight];
  });
  const resizes = new ResizeObserver(follow);
  for (const node of [scroller, ...scroller.children]) resizes.observe(node);
  return function jumpToEnd() {
    following = true;
    follow();
  };
}
