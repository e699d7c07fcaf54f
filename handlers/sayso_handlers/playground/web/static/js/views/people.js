// The switch between people.

import { $, h, sync } from "../dom.js";
import { go, store } from "../store.js";
import { avatar } from "./avatar.js";

export function drawPeople({ people }) {
  sync(
    $("#people"),
    people.map((person) => ({
      key: person.id,
      data: person,
      draw: () => choice(person),
      update: (node) => ($("input", node).checked = person.id === store.place.user),
    })),
  );
}

function choice({ id, name, role }) {
  const title = `${name}, ${role}`;
  function onchange() {
    go({ user: id });
    fetch("/sign-out", { method: "POST" }).catch(() => {}); // The page says if it is offline.
  }
  return h(
    "label.person",
    { title },
    h("input", { type: "radio", name: "person", "aria-label": title, onchange }),
    avatar(id),
    h("span.who", h("b", name), h("small", role)),
  );
}
