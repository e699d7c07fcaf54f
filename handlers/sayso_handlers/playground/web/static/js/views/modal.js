import { drawSurface, inputValues } from "../blocks/surface.js";
import { perform } from "../connection.js";
import { $, h, setText } from "../dom.js";
import { toast } from "./toast.js";

const dialog = $("#modal");
const problem = $("form > .problem", dialog);
const [closer, submitter] = dialog.querySelectorAll("footer button");
// By view id, so that a view which another covers keeps what was typed in it.
const stack = new Map();
let blocks;

export function drawModal({ modal }) {
  if (!modal) {
    stack.clear();
    return dialog.close();
  }
  if (!stack.has(modal.id)) stack.set(modal.id, h("div.blocks"));
  blocks = stack.get(modal.id);
  if (!blocks.isConnected) {
    $(".scroller", dialog).replaceChildren(blocks);
    problem.textContent = "";
  }
  drawSurface(blocks, modal);
  setText($("h2", dialog), modal.title.text);
  setText(closer, modal.close?.text ?? (modal.submit ? "Cancel" : "Close"));
  setText(submitter, modal.submit?.text ?? "");
  submitter.hidden = !modal.submit;
  if (!dialog.open) dialog.showModal();
}

// The server decides what closing shows next, since another view may lie beneath this one.
function close(event) {
  event.preventDefault();
  perform("close_modal").catch((error) => {
    dialog.close();
    toast(error);
  });
}

async function submit(event) {
  event.preventDefault();
  if (submitter.hidden || submitter.ariaBusy === "true") return;
  submitter.ariaBusy = true;
  problem.textContent = "";
  try {
    showErrors((await perform("submit", { values: inputValues(blocks) })).errors);
  } catch ({ message }) {
    problem.textContent = message;
  }
  submitter.ariaBusy = false;
}

function showErrors(errors) {
  const byBlock = new Map(Object.entries(errors));
  problem.textContent = byBlock.get("") ?? "";
  for (const input of blocks.querySelectorAll(".input")) {
    const error = byBlock.get(input.closest(".block").dataset.block);
    $(".problem", input).textContent = error ?? "";
    const control = $("input, textarea", input);
    if (control) control.ariaInvalid = Boolean(error);
  }
  $("[aria-invalid=true]", blocks)?.focus();
}

closer.addEventListener("click", close);
dialog.addEventListener("cancel", close);
$("form", dialog).addEventListener("submit", submit);
