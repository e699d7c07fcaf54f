import { $ } from "../dom.js";

const node = $("#toast");
let timer;

/** Show an error or a message that has no better place. */
export function toast(problem) {
  node.textContent = problem.message ?? problem;
  node.togglePopover(true);
  clearTimeout(timer);
  timer = setTimeout(() => node.hidePopover(), 6000);
}
