import { perform } from "../connection.js";
import { $, followEnd, h, setText, sync } from "../dom.js";
import { go, onMove, placeName, store } from "../store.js";
import { composer } from "./composer.js";
import { drawMessages } from "./messages.js";
import { toast } from "./toast.js";

const pane = $("#thread");
const jumpToEnd = followEnd($(".scroller", pane));
const box = composer(pane, { inThread: true, onSent: jumpToEnd });
let shown;

box.describe("Reply, or type !help");
$("header button", pane).addEventListener("click", () => go({ thread: "" }));

export function openThread(thread) {
  go({ thread });
  box.focus();
}

// At once, not with the next snapshot, so that typing straight after a move lands in the right box.
onMove(() => {
  const hadFocus = pane.contains(document.activeElement);
  pane.hidden = !store.place.thread;
  if (store.place.thread !== shown) sync($(".messages", pane), []);
  if (pane.hidden && hadFocus) $("#channel textarea").focus();
});

export function drawThread({ place: { channel, thread }, bot, replies, status }) {
  pane.hidden = !thread;
  setText($("header .quiet", pane), placeName(channel));
  drawMessages($(".messages", pane), replies);

  const onclick = () => perform("stop", { channel, thread }).catch(toast);
  const stop = () => h("button.button", { onclick }, "Stop");
  const lines = {
    processing: () => h("div", h("i.pulse"), h("span", `${bot.name} is working…`), stop()),
    suspended: () => h("div", h("i"), h("span", `${bot.name} is waiting`)),
  };
  const line = lines[status] && { key: status, data: thread, draw: lines[status] };
  sync($(".agent-status", pane), [line]);

  if (shown !== thread) jumpToEnd();
  shown = thread;
}
