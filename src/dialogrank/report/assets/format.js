// Numbers, times and dates as people read them. Dates are in UTC, as in the tables.

const MINUTES_A_DAY = 1440;
const wholeFormat = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const shortFormat = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const compactFormat = new Intl.NumberFormat("en", { notation: "compact" });
const dayFormat = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", year: "numeric", timeZone: "UTC" });

const whole = (number) => wholeFormat.format(number);
const compact = (number) => compactFormat.format(number);
const rounded = (number) => (number === null ? "–" : shortFormat.format(number));
const percent = (share) => `${share > 0 && share < 0.1 ? (100 * share).toFixed(1) : Math.round(100 * share)}%`;
const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const day = (minute) => dayFormat.format(minute * 60000);
const timeOfDay = (minute) => new Date(minute * 60000).toISOString().slice(-13, -8);
const moment = (minute) => `${day(minute)}, ${timeOfDay(minute)}`;

const isoDay = (minute) => new Date(minute * 60000).toISOString().slice(0, -14);
const shortDay = (minute) => day(minute).replace(/ \d+$/, "");
const fixed = (number, decimals) => (Number(number.toFixed(decimals)) + 0).toFixed(decimals).replace("-", "−");
const signed = (number) => (number >= 0.005 ? "+" : "") + fixed(number, 2);
const orDash = (number, format) => (number === null || Number.isNaN(number) ? "–" : format(number));
const { compare: compareText } = new Intl.Collator("en", { numeric: true });

function clock(seconds) {
  const total = Math.floor(seconds);
  const two = (number) => String(number).padStart(2, "0");
  const [hours, minutes] = [Math.floor(total / 3600), Math.floor(total / 60) % 60];
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(total % 60)}`;
}

function shellWord(text) {
  return /^[\w./:@=+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
