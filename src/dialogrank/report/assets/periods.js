// Conversations over time.

const MAX_BARS = 62;
const PERIODS = [["hour", 60], ["day", MINUTES_A_DAY], ["week", 7 * MINUTES_A_DAY], ["4 weeks", 28 * MINUTES_A_DAY]];
const FIRST_MONDAY = 4 * MINUTES_A_DAY;

// Cuts the chosen time into at most `most` periods. Null without dates. `slotOf` is -1 for a row outside them.
function periodsOf({ since, until }, most) {
  if (!listing.period) return null;
  const [first, last] = [Math.max(listing.period[0], since), Math.min(listing.period[1], until - 1)];
  if (!(last > first)) return null;
  const days = Math.ceil((last - first) / most / MINUTES_A_DAY);
  const [name, length] = PERIODS.find(([, size]) => (last - first) / size < most) ?? [`${days} days`, days * MINUTES_A_DAY];
  const origin = Math.floor((first - FIRST_MONDAY) / length) * length + FIRST_MONDAY;
  const count = Math.floor((last - origin) / length) + 1;
  const startOf = (slot) => origin + slot * length;
  const dayOf = (minute) => Math.floor(minute / MINUTES_A_DAY);
  return {
    name, count, length,
    label: (slot) => (name === "hour" ? moment : day)(startOf(slot)),
    // The days of a period that lie between the first conversation and the last.
    daysIn: (slot) => dayOf(Math.min(startOf(slot + 1) - 1, last)) - dayOf(Math.max(startOf(slot), first)) + 1,
    slotOf: (row) => (listing.minute[row] >= first && listing.minute[row] <= last ? Math.floor((listing.minute[row] - origin) / length) : -1),
  };
}

function volumePanel(chosen) {
  const periods = periodsOf(chosen, MAX_BARS);
  if (!periods) return null;
  const counts = new Int32Array(periods.count);
  for (const row of chosen.rows) if (periods.slotOf(row) >= 0) counts[periods.slotOf(row)] += 1;
  const days = Math.max(periods.length / MINUTES_A_DAY, 1);
  const bars = Array.from(counts, (count, slot) => {
    const covered = periods.daysIn(slot);
    const text = `${periods.label(slot)}: ${counted(count, NOUN)}${covered < days ? ` in ${covered} of its ${days} days` : ""}`;
    return { count, text, isPartial: covered < days, pace: (count * days) / covered };
  });
  const most = Math.max(...counts, 1);
  const height = (count) => `height: ${Math.min((100 * count) / most, 100)}%`;
  const nodes = bars.map(({ count, isPartial, pace }) =>
    el("div", { class: "bar" }, isPartial && el("div", { class: "rest", style: height(Math.min(pace, most) - count) }),
      el("div", { class: "ordinary", style: height(count) })));

  let current;
  const readout = el("p", { class: "muted" });
  function read(slot) {
    nodes[current]?.classList.remove("current");
    nodes[(current = Math.min(Math.max(slot, 0), bars.length - 1))].classList.add("current");
    readout.textContent = bars[current].text;
    fill(chart, { "aria-valuenow": current, "aria-valuetext": bars[current].text }, []);
  }
  const point = (event) => read(Math.floor(((event.clientX - chart.getBoundingClientRect().left) / chart.clientWidth) * bars.length));
  const chart = el("div", {
    class: "bars", "data-most": whole(most), role: "slider", tabindex: 0, "aria-label": `Count per ${periods.name}`,
    "aria-valuemin": 0, "aria-valuemax": bars.length - 1, onpointermove: point, onpointerdown: point,
    onkeydown: ({ key }) => read(current + (key === "ArrowRight") - (key === "ArrowLeft")),
  }, nodes);
  read(bars.length - 1);

  const undated = sumOf(chosen.rows, (row) => !isDated(row));
  const stray = chosen.rows.length - undated - counts.reduce((a, b) => a + b);
  const remarks = [
    bars.some((bar) => bar.isPartial) && "An outline shows what a partial period would reach at its pace.",
    undated > 0 && `${whole(undated)} without a date ${undated === 1 ? "is" : "are"} not drawn.`,
    stray > 0 && `${whole(stray)} dated far after the rest ${stray === 1 ? "is" : "are"} not drawn.`,
  ];
  return panel("volume", `${listing.is_meetings ? "Meetings" : "Conversations"} per ${periods.name}`, "UTC", chart,
    el("div", { class: "ends muted" }, el("span", null, periods.label(0)), el("span", null, periods.label(bars.length - 1))),
    readout, muted(remarks.filter(Boolean).join(" ")));
}

// A small line of shares. Shares, unlike counts, do not collapse in a partial period.
function sparkline(counts, totals, periods) {
  const slots = [...totals.keys()].filter((slot) => totals[slot] > 0);
  if (slots.length < 2) return null;
  const shares = slots.map((slot) => counts[slot] / totals[slot]);
  const highest = Math.max(...shares, 1e-9);
  const points = slots.map((slot, at) => `${2 + (96 * slot) / (periods.count - 1)},${20 - (18 * shares[at]) / highest}`);
  return el("span", { class: "course" },
    svg("svg", { viewBox: "0 0 100 22", "aria-hidden": true }, svg("polyline", { points: points.join(" ") })),
    muted(`${percent(shares[0])} → ${percent(shares.at(-1))}`));
}
