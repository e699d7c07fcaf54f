// Slack's date tokens, in the reader's own zone.

const day = (options) => (at) => at.toLocaleDateString("en-US", { year: "numeric", ...options });
const twoDigits = (number) => String(number).padStart(2, "0");

const TOKENS = {
  date: day({ month: "long", day: "numeric" }),
  date_short: day({ month: "short", day: "numeric" }),
  date_long: day({ weekday: "long", month: "long", day: "numeric" }),
  date_slash: day({ month: "2-digit", day: "2-digit" }),
  date_num: (at) => [at.getFullYear(), at.getMonth() + 1, at.getDate()].map(twoDigits).join("-"),
  time: (at) => at.toLocaleTimeString([], { timeStyle: "short" }),
  time_secs: (at) => at.toLocaleTimeString([], { timeStyle: "medium" }),
  ago,
};

export function formatDate(seconds, format) {
  const at = new Date(seconds * 1000);
  return format.replace(/\{(\w+?)(_pretty)?\}/g, (token, name, pretty, offset) => {
    if (!Object.hasOwn(TOKENS, name)) return token;
    const near = pretty && nearDay(at);
    if (!near) return TOKENS[name](at);
    return offset ? near.toLowerCase() : near;
  });
}

function nearDay(at) {
  const midnight = (date) => new Date(date).setHours(0, 0, 0, 0);
  const days = Math.round((midnight(at) - midnight(Date.now())) / 86_400_000);
  return ["Yesterday", "Today", "Tomorrow"][days + 1];
}

function ago(at) {
  const seconds = (at - Date.now()) / 1000;
  const units = Object.entries({ day: 86_400, hour: 3600, minute: 60 });
  const [unit, size] = units.find(([, size]) => Math.abs(seconds) >= size) ?? ["second", 1];
  return new Intl.RelativeTimeFormat("en-US").format(Math.trunc(seconds / size), unit);
}
