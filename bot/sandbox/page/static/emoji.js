// Emoji in rich text. Slack knows thousands by name; any that is not listed here is shown as its :name:.

const BY_NAME = new Map(
  Object.entries({
    "+1": "👍",
    "-1": "👎",
    arrow_down: "⬇️",
    arrow_right: "➡️",
    arrow_up: "⬆️",
    bar_chart: "📊",
    bulb: "💡",
    chart_with_downwards_trend: "📉",
    chart_with_upwards_trend: "📈",
    dart: "🎯",
    exclamation: "❗",
    fire: "🔥",
    heavy_check_mark: "✔️",
    information_source: "ℹ️",
    large_green_circle: "🟢",
    large_yellow_circle: "🟡",
    lock: "🔒",
    mag: "🔍",
    memo: "📝",
    moneybag: "💰",
    pushpin: "📌",
    question: "❓",
    red_circle: "🔴",
    rocket: "🚀",
    rotating_light: "🚨",
    star: "⭐",
    tada: "🎉",
    trophy: "🏆",
    warning: "⚠️",
    white_check_mark: "✅",
    x: "❌",
  }),
);

/** `unicode` holds code points in hexadecimal, such as "26a0-fe0f". */
export function emoji({ name, unicode = "" }) {
  const points = unicode.split("-").map((hex) => Number(`0x${hex}`));
  if (points.every((point) => point <= 0x10ffff)) return String.fromCodePoint(...points);
  return BY_NAME.get(name) ?? `:${name}:`;
}
