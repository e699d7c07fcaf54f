// The theme, and the side panes that become drawers in a narrow window.

import { $ } from "../dom.js";
import { go, onMove, store } from "../store.js";

const root = document.documentElement;
root.style.colorScheme = localStorage.getItem("theme") ?? "";

$("#toggle-theme").addEventListener("click", () => {
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.style.colorScheme = (root.style.colorScheme || preferred) === "dark" ? "light" : "dark";
  localStorage.setItem("theme", root.style.colorScheme);
});

const roomy = matchMedia("(min-width: 1100px)");
const sidebar = $("#toggle-sidebar");
const inspector = $("#toggle-inspector");
const isOpen = (toggle) => toggle.ariaExpanded === "true";

for (const toggle of [sidebar, inspector]) {
  toggle.addEventListener("click", () => (toggle.ariaExpanded = !isOpen(toggle)));
}
inspector.ariaExpanded = roomy.matches;
roomy.addEventListener("change", () => (inspector.ariaExpanded = roomy.matches));
$("#sidebar").addEventListener("click", () => (sidebar.ariaExpanded = false));
onMove(() => (sidebar.ariaExpanded = false));

addEventListener("keydown", ({ key }) => {
  if (key !== "Escape" || $("dialog[open]")) return;
  if (isOpen(sidebar)) sidebar.ariaExpanded = false;
  else if (isOpen(inspector) && !roomy.matches) inspector.ariaExpanded = false;
  else if (store.seen) go({ thread: "" });
});
