import { perform, upload } from "../connection.js";
import { h } from "../dom.js";
import { menu } from "../menu.js";
import { onMove, store } from "../store.js";
import { mentionables, toWire } from "./wire.js";

const MOST_BYTES = 20_000_000;

/** Add a message box to a pane. It keeps a draft for each person and place. */
export function composer(pane, { inThread, onSent }) {
  const box = h("textarea", { rows: 1 });
  const completions = menu(box, complete);
  const chooser = h("input", {
    type: "file",
    hidden: true,
    onchange: () => attach(chooser.files[0]),
  });
  const attachment = h("button.chip", {
    type: "button",
    hidden: true,
    onclick: () => attach(null),
  });
  const problem = h("p.problem", { role: "alert" });
  const pick = () => chooser.click();
  const form = h(
    "form.composer",
    { onsubmit: send },
    problem,
    attachment,
    h(
      "div.box",
      h(
        "button.icon",
        { type: "button", "aria-label": "Attach a file", title: "Attach a file", onclick: pick },
        "+",
      ),
      box,
      h("button.icon.send", { "aria-label": "Send", title: "Send (Enter)" }, "↑"),
    ),
    chooser,
    completions.node,
  );
  pane.append(form);

  const drafts = new Map();
  const here = () => ({ ...store.place, thread: inThread ? store.place.thread : "" });

  function draft() {
    const key = JSON.stringify(here());
    if (!drafts.has(key)) drafts.set(key, { text: "", file: null, problem: "" });
    return drafts.get(key);
  }

  function show() {
    const { text, file, problem: words } = draft();
    if (box.value !== text) box.value = text;
    attachment.hidden = !file;
    attachment.textContent = file?.name ?? "";
    attachment.ariaLabel = file && `Remove ${file.name}`;
    problem.textContent = words;
    form.classList.toggle("filled", Boolean(text.trim() || file));
  }

  function edit(change) {
    Object.assign(draft(), { problem: "" }, change);
    show();
  }

  function attach(file) {
    edit(file?.size > MOST_BYTES ? { problem: "That file is over 20 MB." } : { file });
    chooser.value = "";
    box.focus();
  }

  async function send(event) {
    event.preventDefault();
    const [sent, from] = [draft(), store.place];
    const { text: typed, file } = sent;
    if (!typed.trim() && !file) return;
    const message = { ...here(), text: toWire(typed.trim()) };
    const isCommand = !file && /^\/[\w-]+(\s|$)/.test(typed);
    if (isCommand && inThread) return edit({ problem: "Slash commands do not work in threads." });
    edit({ text: "", file: null });
    try {
      const action = isCommand ? "command" : "say";
      const { ts } = await (file ? upload(file, message) : perform(action, message));
      onSent({ ts, text: message.text, from });
    } catch ({ message: words }) {
      Object.assign(sent, { text: typed + sent.text, file, problem: words });
      show();
    }
  }

  function typedMention() {
    return box.value.slice(0, box.selectionStart).match(/(?<!\S)[@#][^\s@#]*$/)?.[0] ?? "";
  }

  function complete({ label }) {
    const caret = box.selectionStart;
    box.setRangeText(`${label} `, caret - typedMention().length, caret, "end");
    edit({ text: box.value });
  }

  box.addEventListener("input", () => {
    edit({ text: box.value });
    const start = typedMention().toLowerCase();
    const fits = ({ label }) => label.toLowerCase().startsWith(start);
    completions.show(start ? mentionables().filter(fits).slice(0, 20) : []);
  });
  box.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) send(event);
  });
  onMove(show);

  return {
    focus: () => box.focus(),
    describe: (label) => (box.placeholder = box.ariaLabel = label),
    fill(text, file) {
      edit(file ? { text, file } : { text });
      box.focus();
    },
  };
}
