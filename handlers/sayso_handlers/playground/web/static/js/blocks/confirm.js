import { h } from "../dom.js";
import { textObject } from "../text/mrkdwn.js";

/** Ask a control's "are you sure?" question. Resolves to whether the person agreed. */
export function confirmed({ title, text, confirm, deny, style = "primary" }) {
  const heading = textObject(title);
  const form = h(
    "form",
    { method: "dialog" },
    h("header", h("h2", heading)),
    h("div.scroller", textObject(text)),
    h(
      "footer",
      h("button.button", textObject(deny)),
      h(`button.button.${style}`, { value: "yes" }, textObject(confirm)),
    ),
  );
  const dialog = h(
    "dialog.confirm",
    { role: "alertdialog", "aria-label": heading.textContent },
    form,
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    }),
  );
}
