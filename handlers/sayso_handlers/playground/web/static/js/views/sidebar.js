import { $, h, sync } from "../dom.js";
import { HOME, go, me, myChannels, store } from "../store.js";

// The latest message that each person has had on screen in each channel.
const read = new Map();
let loadedAt;

export function drawSidebar({ bot, latest }) {
  const { user, channel: current } = store.place;
  loadedAt ??= Date.now() / 1000;
  read.set(`${user} ${current}`, latest[current]);

  const entry = (id, sign, name) => ({
    key: id,
    data: [sign, name],
    draw() {
      const onclick = () => go({ channel: id, thread: "" });
      return h(
        "button.place",
        { onclick },
        h("i", { "aria-hidden": "true" }, sign),
        h("span", name),
      );
    },
    update(node) {
      node.ariaCurrent = id === current;
      node.classList.toggle("unread", +latest[id] > (read.get(`${user} ${id}`) ?? loadedAt));
    },
  });
  const sign = (channel) => (channel.private ? "🔒" : "#");
  sync(
    $("#channels"),
    myChannels().map((one) => entry(one.id, sign(one), one.name)),
  );
  sync($("#app-places"), [entry(me().dm, "@", bot.name), entry(HOME, "⌂", "Home")]);
}
