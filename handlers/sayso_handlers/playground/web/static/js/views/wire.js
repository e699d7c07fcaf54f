// Turns what a person typed into the markup that Slack would send.

import { myChannels, store } from "../store.js";
import { BARE_URL, scan } from "../text/pieces.js";

/** Everything that can be mentioned: {label, note, markup}. */
export function mentionables() {
  const { users, groups, people, bot } = store.seen;
  const role = (id) => (id === bot.id ? "app" : people.find((person) => person.id === id)?.role);
  return [
    ...users.map(({ id, name }) => ({ label: `@${name}`, note: role(id), markup: `<@${id}>` })),
    ...groups.map(({ id, handle }) => ({
      label: `@${handle}`,
      note: "group",
      markup: `<!subteam^${id}|@${handle}>`,
    })),
    ...["here", "channel"].map((all) => ({
      label: `@${all}`,
      note: "everyone",
      markup: `<!${all}>`,
    })),
    ...myChannels().map(({ id, name }) => ({ label: `#${name}`, markup: `<#${id}|${name}>` })),
  ];
}

export function toWire(typed) {
  const markup = new Map(mentionables().map((one) => [one.label.toLowerCase(), one.markup]));
  const names = [...markup.keys()]
    .sort((one, other) => other.length - one.length)
    .map((name) => name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const mention = `(?<![\\p{L}\\p{N}])(?<name>${names.join("|")})(?![\\p{L}\\p{N}_-])`;
  const special = new RegExp(`\`[^\`]+\`|(?<url>${BARE_URL.source})|${mention}`, "giu");
  const convert = ({ 0: text, groups: { url, name } }) =>
    url ? `<${escape(url)}>` : (markup.get(name?.toLowerCase()) ?? escape(text));
  return scan(typed, special, convert, escape).join("");
}

export const isForBot = (wire) => wire.includes(`<@${store.seen.bot.id}>`);

function escape(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}
