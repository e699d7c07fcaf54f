// What the server last said, and where the person is. The place lives in the address.

export const HOME = "home";

export const store = {
  /** {user, channel, thread}. The channel may be HOME. */
  place: readAddress(),
  /** The latest snapshot. For a moment after a move, it is of the place before. */
  seen: null,
};

const listeners = [];

export function onMove(listener) {
  listeners.push(listener);
}

export function go(change) {
  const place = settle({ ...store.place, ...change });
  if (samePlace(place, store.place)) return;
  store.place = place;
  history.replaceState(null, "", `#${new URLSearchParams(place)}`);
  for (const listener of listeners) listener();
}

export function samePlace(one, other) {
  return ["user", "channel", "thread"].every((key) => one[key] === other[key]);
}

export function me() {
  return store.seen.people.find(({ id }) => id === store.place.user);
}

export function myChannels(user = store.place.user) {
  return store.seen.channels.filter(({ members }) => members?.includes(user) ?? true);
}

export function nameOf(id) {
  return store.seen.users.find((user) => user.id === id)?.name ?? id;
}

export function placeName(id) {
  const channel = store.seen.channels.find((channel) => channel.id === id);
  return channel ? `#${channel.name}` : store.seen.bot.name;
}

/** The nearest place that this person can really be in. */
function settle({ user, channel, thread }) {
  const { people } = store.seen;
  const person = people.find(({ id }) => id === user) ?? people[0];
  const open = [...myChannels(person.id).map(({ id }) => id), person.dm, HOME];
  if (open.includes(channel)) return { user: person.id, channel, thread };
  const wasInDm = people.some(({ dm }) => dm === channel);
  return { user: person.id, channel: wasInDm ? person.dm : open[0], thread: "" };
}

function readAddress() {
  const address = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  return { user: "", channel: "", thread: "", ...address };
}

addEventListener("hashchange", () => store.seen && go(readAddress()));
