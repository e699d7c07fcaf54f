// What the server last said, and where the person is. The place lives in the address.

export const HOME = "home";
// Marks an entry of the history, to tell Back and Forward from an address that was just entered.
const VISITED = "visited";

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

/** The browser's Back undoes a move to another channel or thread, but not a change of person. */
export function go(change) {
  const place = settle({ ...store.place, ...change });
  const moves = (key) => key in change && place[key] !== store.place[key];
  if (moves("channel") || moves("thread")) history.pushState(VISITED, "", addressOf(place));
  arrive(place);
}

export function addressOf(change) {
  return `#${new URLSearchParams({ ...store.place, ...change })}`;
}

function arrive(place) {
  if (!history.state || location.hash !== addressOf(place)) {
    history.replaceState(VISITED, "", addressOf(place));
  }
  if (samePlace(place, store.place)) return;
  store.place = place;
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

addEventListener("popstate", ({ state }) => {
  const person = state === VISITED && { user: store.place.user };
  if (store.seen) arrive(settle({ ...readAddress(), ...person }));
});
