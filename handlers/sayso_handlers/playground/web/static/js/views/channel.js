import { $, followEnd, h, setText, sync } from "../dom.js";
import { HOME, me, placeName, samePlace, store } from "../store.js";
import { composer } from "./composer.js";
import { drawMessages } from "./messages.js";
import { openThread } from "./thread.js";
import { isForBot } from "./wire.js";

const pane = $("#channel");
const jumpToEnd = followEnd($(".scroller", pane));
const box = composer(pane, {
  inThread: false,
  onSent({ ts, text, from }) {
    jumpToEnd();
    const expectsReply = ts && (isForBot(text) || isAppsPost(text) || from.channel === me().dm);
    if (expectsReply && samePlace(from, store.place)) openThread(ts);
  },
});
const isAppsPost = (text) => text.startsWith("/post-as ");
const shellLine = ({ advice, text }) => ({
  key: advice + text,
  draw: () => h("div.shell-line", h("p.quiet", advice), h("pre", text)),
});
const attachment = (name, base64) =>
  new File([Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))], name);
let shown;

export function drawChannel({ place: { channel }, bot, messages, suggestions, shell_lines }) {
  pane.hidden = channel === HOME;
  if (pane.hidden) return;
  const isDm = channel === me().dm;
  setText($("h2", pane), placeName(channel));
  box.describe(`Message ${placeName(channel)}`);

  const advice = isDm
    ? "Only you and the bot are here, so there is no need to mention it."
    : `Mention @${bot.name} to ask for something. It answers in a thread.`;
  const intro = () => h("div", h("h3", placeName(channel)), h("p.quiet", advice));
  sync($(".intro", pane), [{ key: channel, draw: intro }, ...shell_lines.map(shellLine)]);
  drawMessages($(".messages", pane), messages, openThread);

  const offered = suggestions.map(({ text, note, file }) => {
    const words = isDm || text.startsWith("/") ? text : `@${bot.name} ${text}`;
    const onclick = () => box.fill(words, file && attachment(...file));
    const draw = () =>
      h("button.suggestion", { onclick, title: text }, h("b", text), h("small", note));
    return { key: text, data: [channel, note], draw };
  });
  sync($(".suggestions", pane), offered);

  if (shown !== channel) jumpToEnd();
  shown = channel;
}
