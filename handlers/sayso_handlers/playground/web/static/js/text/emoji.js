// Slack's names for common emoji. Any other code stays as it was typed, as in Slack.

export const EMOJI = new Map(
  Object.entries({
    "+1": "👍", "-1": "👎", alarm_clock: "⏰", arrow_forward: "▶️", arrow_right: "➡️",
    arrows_counterclockwise: "🔄", bell: "🔔", black_square_for_stop: "⏹️", books: "📚",
    bulb: "💡", bust_in_silhouette: "👤", busts_in_silhouette: "👥", calendar: "📆", clap: "👏",
    clipboard: "📋", double_vertical_bar: "⏸️", exclamation: "❗", eyes: "👀", fire: "🔥",
    gear: "⚙️", hammer_and_wrench: "🛠️", heart: "❤️", heavy_check_mark: "✔️",
    heavy_minus_sign: "➖", heavy_plus_sign: "➕", hourglass: "⌛", hourglass_flowing_sand: "⏳",
    house: "🏠", inbox_tray: "📥", information_source: "ℹ️", key: "🔑", large_green_circle: "🟢",
    large_yellow_circle: "🟡", link: "🔗", lock: "🔒", mag: "🔍", memo: "📝", moneybag: "💰",
    no_entry: "⛔", no_entry_sign: "🚫", package: "📦", page_facing_up: "📄", paperclip: "📎",
    pencil2: "✏️", point_right: "👉", pray: "🙏", question: "❓", raised_hand: "✋",
    raising_hand: "🙋", red_circle: "🔴", robot_face: "🤖", rocket: "🚀", rotating_light: "🚨",
    shield: "🛡️", slightly_smiling_face: "🙂", smile: "😄", sparkles: "✨", speech_balloon: "💬",
    stopwatch: "⏱️", tada: "🎉", thinking_face: "🤔", thumbsdown: "👎", thumbsup: "👍",
    toolbox: "🧰", unlock: "🔓", warning: "⚠️", wave: "👋", white_check_mark: "✅",
    white_circle: "⚪", wrench: "🔧", x: "❌", zap: "⚡",
  }),
);

export const emoji = (name) => EMOJI.get(name) ?? `:${name}:`;

export const withEmoji = (text) => text.replace(/:([a-z0-9_+-]+):/g, (_, name) => emoji(name));
