// What the app suggests at the top of a person's DM. A click sends it, as in Slack.

import { perform } from "../connection.js";
import { $, h, sync } from "../dom.js";
import { me } from "../store.js";
import { openThread } from "./thread.js";
import { toast } from "./toast.js";
import { toWire } from "./wire.js";

let openedBy = null;

export function drawPrompts({ place: { user, channel }, bot, prompts }) {
  const visitor = channel === me().dm && bot.state === "ready" ? user : null;
  if (visitor && visitor !== openedBy) perform("open_home", { tab: "messages" }).catch(toast);
  openedBy = visitor;

  const entries = prompts.map(({ title, message }, key) => {
    const onclick = () =>
      perform("say", { channel, text: toWire(message) }).then(({ ts }) => openThread(ts), toast);
    const draw = () => h("button.suggestion", { onclick, title: message }, h("b", title));
    return { key, data: [channel, title, message], draw };
  });
  sync($("#channel .prompts"), entries);
}
