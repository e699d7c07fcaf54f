// A surface is whatever holds blocks: a message, a Home or a modal.

import { perform } from "../connection.js";
import { $, h, sync } from "../dom.js";
import { store } from "../store.js";
import { drawWith } from "../text/pieces.js";
import { toast } from "../views/toast.js";
import { BLOCKS } from "./blocks.js";
import { confirmed } from "./confirm.js";

// A click carries the surface as it was drawn, so nobody approves a version that they never saw.
const drawn = new WeakMap();

export function drawSurface(container, surface) {
  drawn.set(container, surface);
  const entries = surface.blocks.map((block) => ({
    key: block.block_id,
    // As in Slack, an input keeps what was typed for as long as it keeps its ids.
    data: [store.place.user, surface.id, block.type === "input" ? outline(block) : block],
    draw() {
      const content = drawWith(BLOCKS, block, host(container, block));
      return h("div.block", { "data-block": block.block_id }, content);
    },
  }));
  sync(container, entries);
}

function outline({ element, ...block }) {
  const isInitial = ([name]) => name.startsWith("initial_");
  return [block, Object.entries(element).filter((entry) => !isInitial(entry))];
}

/** By block id, the value of the first control that holds one. */
export function inputValues(container) {
  const values = [...container.children].flatMap((block) => {
    const control = $("[data-holds-value]", block);
    return control ? [[block.dataset.block, control.read()]] : [];
  });
  return Object.fromEntries(values);
}

/** What a block's controls use to reach the app. */
function host(container, { block_id }) {
  const about = ({ action_id }) => ({ surface: drawn.get(container), block_id, action_id });
  return {
    /** Report that a control was used. Resolves to whether the app heard of it. */
    async send(element, value, onConfirmed) {
      const action = { ...about(element), value, state: inputValues(container) };
      if (element.confirm && !(await confirmed(element.confirm))) return false;
      onConfirmed?.();
      const block = $(`[data-block="${CSS.escape(block_id)}"]`, container);
      if (block) $(":scope > .problem", block)?.remove();
      try {
        await perform("act", action);
        return true;
      } catch ({ message }) {
        if (block?.isConnected) block.append(h("p.problem", { role: "alert" }, message));
        else toast(message);
        return false;
      }
    },
    async suggest(element, query) {
      return (await perform("suggest", { ...about(element), query }).catch(toast)) ?? {};
    },
  };
}
