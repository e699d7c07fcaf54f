import { drawSurface } from "../blocks/surface.js";
import { $, h, sync } from "../dom.js";
import { nameOf, store } from "../store.js";
import { formatDate } from "../text/dates.js";
import { emoji } from "../text/emoji.js";
import { mrkdwn } from "../text/mrkdwn.js";
import { avatar } from "./avatar.js";

const PICTURE = /^image\/(png|jpeg|gif|webp)$/;

/** With `openThread`, each message offers its thread. */
export function drawMessages(container, messages, openThread) {
  const entries = messages.map((message) => ({
    key: message.ts,
    data: store.place.user, // Mentions stand out for the person whom they name.
    draw: () => frame(message),
    update(node) {
      node.classList.toggle("open", Boolean(openThread) && message.ts === store.place.thread);
      sync($(".content", node), content(message, openThread));
    },
  }));
  sync(container, entries);
}

function frame(message) {
  const author = message.ephemeral ? store.seen.bot.id : (message.user ?? message.username);
  return h(
    message.ephemeral ? "article.message.ephemeral" : "article.message",
    { tabindex: -1, "data-ts": message.ts },
    avatar(author),
    h(
      "header",
      h("b", nameOf(author)),
      (message.bot_id || message.ephemeral) && h("span.tag", "APP"),
      h("time", formatDate(message.ts, "{time}")),
      message.ephemeral && h("small", "Only visible to you"),
    ),
    h("div.content"),
  );
}

function content(message, openThread) {
  const { text, edited, blocks, files, reactions, reply_count, reply_users } = message;
  return [
    blocks?.length
      ? { key: "blocks", draw: () => h("div.blocks"), update: (node) => drawSurface(node, message) }
      : {
          key: "text",
          data: [text, edited],
          draw: () => h("div.text", mrkdwn(text ?? ""), edited && h("small", " (edited)")),
        },
    files && { key: "files", data: files, draw: () => h("div.row", files.map(file)) },
    reactions && {
      key: "reactions",
      data: reactions,
      draw: () => h("div.row", reactions.map(reaction)),
    },
    openThread &&
      !message.ephemeral && {
        key: "thread",
        draw: () => h("button.replies", { onclick: () => openThread(message.ts) }),
        update(node) {
          node.classList.toggle("none", !reply_count);
          sync(node, [
            { key: "label", data: [reply_count, reply_users], draw: () => replies(message) },
          ]);
        },
      },
  ];
}

function replies({ reply_count: count, reply_users: users }) {
  if (!count) return h("span", "Reply in thread");
  return h("span", users.slice(0, 4).map(avatar), count === 1 ? "1 reply" : `${count} replies`);
}

function reaction({ name, users, count }) {
  const title = `${users.map(nameOf).join(", ")} reacted with :${name}:`;
  return h("span.reaction", { title }, `${emoji(name)} ${count}`);
}

function file({ id, name, title, size, mimetype }) {
  const amount = size < 1000 ? `${size} bytes` : `${Math.round(size / 1000)} kB`;
  const href = `/files/${encodeURIComponent(id)}`;
  const about = title === name ? amount : `${name} · ${amount}`;
  // A file that only claims to be a picture is left as a plain download.
  const onerror = (event) => event.target.remove();
  const picture = PICTURE.test(mimetype) && h("img", { src: href, alt: title, onerror });
  return h("a.file", { href, download: name }, h("b", title), h("small", about), picture);
}
