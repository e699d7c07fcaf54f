// The sample's data. A cell that changes while the page is open is marked.

import { $, h, sync } from "../dom.js";

let atFirst;

export function drawData({ tables }) {
  atFirst ??= tables;
  const entries = tables.map((table) => ({
    key: table.title,
    data: table.columns,
    draw: () => frame(table),
    update: (node) => sync($("tbody", node), rows(table)),
  }));
  sync($("#data"), entries);
}

function frame({ title, columns }) {
  const head = h(
    "thead",
    h(
      "tr",
      columns.map((column) => h("th", column)),
    ),
  );
  const table = h("table", { "aria-label": title }, head, h("tbody"));
  return h("div", h("h3", title), h("div.table", { tabindex: 0 }, table));
}

function rows({ title, rows }) {
  const before = atFirst.find((table) => table.title === title)?.rows ?? [];
  return rows.map((cells, key) => {
    const old = before.find(([id]) => id === cells[0]);
    const cell = (value, at) => h(old?.[at] === value ? "td" : "td.changed", value);
    return { key, data: cells, draw: () => h("tr", cells.map(cell)) };
  });
}
