// Follows the hand between Python's answers. It looks rows up and weighs them by the costs;
// Python takes over again on release.

const LEFT = 62, RIGHT = 12, TOP = 10, BOTTOM = 22, HEIGHT = 250;
const COST_RANGE = 30;
const panels = new WeakMap();

const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 }).format;
const rounded = (value, digits) => Number(value.toPrecision(digits));
const percent = (share) => `${share < 0.0995 ? rounded(100 * share, 2) : share > 0.99 && share < 1 ? Math.floor(1000 * share) / 10 : Math.round(100 * share)}%`;
const write = (element, text) => { if (element.textContent !== text) element.textContent = text; };
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

// Each term counts times the knobs that it names.
function weighed(terms, values, length) {
  const sums = new Float64Array(length);
  for (const term of terms) {
    const weight = term.knobs.reduce((product, name) => product * values[name], 1);
    for (let row = 0; row < length; row++) sums[row] += weight * term.values[row];
  }
  return sums;
}

// Why Python would refuse these costs, or has; "" if it would not.
function refusal(data, values) {
  const outside = data.knobs.find(({ name, range }) => !(values[name] >= range[0] && values[name] <= range[1]));
  if (outside) return outside.refusal;
  if (!data.terms) return "There are no figures until the costs and limits are accepted.";
  const slack = data.tie * Math.max(...Object.values(values).map(Math.abs), 0);
  return data.lossRefusals[weighed(data.lossTerms, values, 2).findIndex((loss) => loss < -slack)] ?? "";
}

// The first allowed place of least cost. A test holds this to Python's choice.
function cheapest(costs, allowed, tie) {
  const least = Math.min(...costs.filter((_, place) => allowed[place]));
  const enough = least + tie * (Math.max(...costs) - Math.min(...costs));
  return Math.max(0, costs.findIndex((cost, place) => allowed[place] && cost <= enough));
}

// The last place whose risk makes acting pay, if the scores are risks and the limits allow it.
function breakEven(data, values) {
  const [miss, alarm] = weighed(data.lossTerms, values, 2);
  if (!data.breaksEven || Math.min(miss, alarm) <= 0) return undefined;
  const place = data.risk.findLastIndex((risk, row) => !row || risk >= alarm / (alarm + miss));
  return data.allowed[place] ? place : undefined;
}

function nearestRow(data, place) {
  const after = data.place.findIndex((each) => each >= place);
  if (after <= 0) return after < 0 ? data.place.length - 1 : 0;
  return place - data.place[after - 1] < data.place[after] - place ? after - 1 : after;
}

// A slider spans a wide ratio around a positive cost, and a plain range around any other.
function sliderScale(knob, largest) {
  if (knob.name.endsWith("works")) return { toValue: (x) => Math.round(100 * x) / 100, toPlace: (value) => value };
  const anchor = knob.value;
  if (anchor > 0 && !["tp", "tn"].includes(knob.name)) {
    return {
      toValue: (x) => rounded(anchor * COST_RANGE ** (2 * x - 1), 2),
      toPlace: (value) => (Math.log(value / anchor) / Math.log(COST_RANGE) + 1) / 2,
    };
  }
  return {
    toValue: (x) => rounded(Math.round(100 * (2 * x - 1)) * largest / 100, 2),
    toPlace: (value) => (value / largest + 1) / 2,
  };
}

// Moving one cut pushes along those that it meets.
const moved = (cuts, step, row) => cuts.map((cut, at) => (at < step ? Math.max(cut, row) : at > step ? Math.min(cut, row) : row));
const flaggedAt = (data, row) => (row === undefined ? 0 : data.caught[row] + data.alarms[row]);
const bands = (data, cuts) => cuts.map((cut, at) => flaggedAt(data, cut) - flaggedAt(data, cuts[at + 1]));
const fits = (data, cuts) => data.allowed[cuts[0]] && bands(data, cuts).every((rows, at) => !(rows > data.rooms[at] + 1e-6));

// The scale stretches only when the cursor would leave it.
function scales(data, { gains, row, asDrawn, level }, width) {
  const most = Math.max(...gains, 0, level), least = Math.min(...gains, 0);
  const peak = asDrawn ? data.noise[gains.indexOf(Math.max(...gains))] : 0;
  const reach = Math.max(most + peak, -2 * Math.max(...gains), -0.05 * least, 1e-9), high = most + peak + 0.15 * reach;
  const usual = Math.max(least, Math.min(-0.6 * reach, Math.max(...gains) - reach));
  const low = (gains[row] < usual ? Math.max(least, -reach * 3 ** Math.ceil(Math.log(-gains[row] / reach) / Math.log(3))) : usual) - 0.15 * reach;
  const x = (place) => (LEFT + place * (width - LEFT - RIGHT)).toFixed(1);
  const y = (gain, reach = 1) => (TOP + Math.min(reach, Math.max(0, (high - gain) / (high - low))) * (HEIGHT - TOP - BOTTOM)).toFixed(1);
  return { low, high, x, y };
}

function chartMarkup(data, view, { low, high, x, y }) {
  const { gains, allowed, asDrawn, level } = view;
  const clipped = (shape) => `<svg height="${HEIGHT - BOTTOM}">${shape}</svg>`;
  const points = (gain) => data.place.map((place, at) => `${x(place)},${y(gain(at), 9)}`);
  const strip = (kind, from, to) =>
    `<rect class="${kind}" x="${x(from)}" y="${TOP}" width="${Math.max(2, x(to) - x(from))}" height="${HEIGHT - TOP - BOTTOM}"/>`;
  const dot = (kind, at, radius) =>
    at === undefined ? "" : `<circle class="${kind}" cx="${x(data.place[at])}" cy="${y(gains[at])}" r="${radius}"/>`;

  const parts = [];
  const size = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = size * [1, 2, 5, 10].find((each) => (high - low) / (size * each) <= 6);
  for (let count = Math.ceil(low / step); count * step <= high; count++) {
    const level = y(count * step);
    parts.push(`<line class="grid" x1="${LEFT}" x2="${x(1)}" y1="${level}" y2="${level}"/>`);
    parts.push(`<text x="${LEFT - 6}" y="${level}" dy="4" text-anchor="end">${compact.format(count * step + 0)}</text>`);
  }
  parts.push(`<text transform="translate(11 ${HEIGHT / 2}) rotate(-90)" text-anchor="middle">${data.today ? "Gain over today" : "Saving"}</text>`);
  let previous = -Infinity;
  for (const [share, place] of data.ticks) {
    if (share < 1 && (x(place) - previous < 34 || x(1) - x(place) < 44)) continue;
    previous = x(place);
    parts.push(`<text x="${x(place)}" y="${HEIGHT - 5}" text-anchor="${share === 1 ? "end" : "middle"}">${percent(share)}</text>`);
  }
  const first = allowed.indexOf(true), last = allowed.lastIndexOf(true);
  if (first > 0) parts.push(strip("barred", 0, data.place[first]));
  if (last >= 0 && last < gains.length - 1) parts.push(strip("barred", data.place[last], 1));
  if (asDrawn && data.isOneCut) {
    const above = points((at) => gains[at] + data.noise[at]), below = points((at) => gains[at] - data.noise[at]);
    parts.push(strip("near", data.place[data.near[0]], data.place[data.near[1]]));
    parts.push(clipped(`<polygon class="band" points="${above.join(" ")} ${below.reverse().join(" ")}"/>`));
  }
  parts.push(
    `<line class="baseline" x1="${LEFT}" x2="${x(1)}" y1="${y(0)}" y2="${y(0)}"/>`,
    clipped(`<polyline class="cost" points="${points((at) => gains[at]).join(" ")}"/>`),
    level === null ? "" : `<line class="level" x1="${LEFT}" x2="${x(1)}" y1="${y(level)}" y2="${y(level)}"/><text x="${x(1) - 4}" y="${y(level) - 6}" text-anchor="end">by expected loss, as recommended</text>`,
    `<text class="against" x="${view.end ? LEFT + 6 : x(1) - 4}" y="${y(0) - 6}" text-anchor="${view.end ? "start" : "end"}"></text>`,
    data.today ? `<circle class="today" cx="${x(data.today.place)}" cy="${y(0)}" r="5.5"/>` : "",
    dot("half", data.marks.half, 4), dot("f1", data.marks.f1, 5), dot("best", view.mark, 5.5),
  );
  return parts.join("");
}

class Panel {
  constructor(root) {
    this.root = root;
    this.releases = 0;
    this.edits = {};
    this.step = 0;
    this.find = (selector) => root.querySelector(selector);
    const chart = this.find(".chart"), position = this.find(".position"), threshold = this.find(".threshold");
    const placeOf = (event) => {
      const box = chart.getBoundingClientRect();
      return (event.clientX - box.left - LEFT) / (box.width - LEFT - RIGHT);
    };
    const follow = (event) => this.choose(nearestRow(this.data, placeOf(event)));
    // A touch may turn out to be a scroll. The browser then cancels it, and all that it did is undone.
    let before, scrolled;
    root.onpointerdown = (event) => {
      this.held = event.target.matches(".chart, .chart *, [type=range]");
      before = structuredClone({ values: this.values, chosen: this.chosen, edits: this.edits });
      scrolled = false;
    };
    root.onpointerup = () => {
      this.held = false;
      setTimeout(() => this.apply());
    };
    root.onpointercancel = () => {
      if (this.held) Object.assign(this, before);
      scrolled = true;
      root.onpointerup();
      this.redraw();
    };
    root.addEventListener("keydown", () => { scrolled = false; }, true);
    for (const kind of ["input", "change"]) {
      root.addEventListener(kind, (event) => {
        if (!scrolled || event.target.type !== "range") return;
        event.stopPropagation();
        this.redraw();
      }, true);
    }
    root.addEventListener("focusout", () => this.waiting && this.release());
    chart.onpointerdown = (event) => {
      if (!this.view) return;
      chart.setPointerCapture(event.pointerId);
      const gaps = this.view.cuts.map((cut) => Math.abs(this.data.place[cut] - placeOf(event)));
      if (gaps[this.step] > Math.min(...gaps)) this.step = gaps.indexOf(Math.min(...gaps));
      if (event.pointerType === "mouse") follow(event);
    };
    chart.onpointermove = (event) => chart.hasPointerCapture(event.pointerId) && follow(event);
    chart.onpointerup = (event) => {
      if (!chart.hasPointerCapture(event.pointerId)) return;
      follow(event);
      this.release();
    };
    position.onchange = () => this.release();
    position.oninput = () => this.choose(nearestRow(this.data, position.valueAsNumber));
    position.onkeydown = (event) => {
      const steps = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, PageDown: -25, PageUp: 25 }[event.key];
      if (!steps) return;
      event.preventDefault();
      this.choose(Math.min(Math.max(this.view.row + steps, 0), this.data.place.length - 1));
      this.release(400);
    };
    threshold.onchange = () => {
      const typed = threshold.valueAsNumber, { exact, sign } = this.data;
      if (Number.isNaN(typed)) return this.jump("best");
      this.choose(exact.findLastIndex((each) => each === null || sign * each >= sign * typed), typed);
      this.release();
    };
    for (const button of root.querySelectorAll("[data-jump]")) button.onclick = () => this.jump(button.dataset.jump);
    this.width = 600;
    new ResizeObserver(() => {
      this.width = Math.max(chart.clientWidth, 200);
      if (this.data) this.draw();
    }).observe(chart);
  }

  load(data, send) {
    this.send = send;
    this.latest = data;
    this.apply();
  }

  // An answer to an earlier release must not undo what the user has done since.
  apply() {
    const data = this.latest;
    if (!data || this.held || this.waiting || (this.send && data.answers < this.releases)) return;
    const knobs = this.find(".knobs"), names = data.knobs.map((knob) => knob.name).join();
    this.latest = this.picture = this.slice = undefined;
    this.releases = data.answers ?? 0;
    this.edits = {};
    this.data = data;
    this.values = Object.fromEntries(data.knobs.map((knob) => [knob.name, knob.value]));
    this.chosen = data.fixed ? data.cuts.chosen : null;
    const actions = data.actions?.length > 1 ? data.actions : [];
    this.step = Math.min(this.step, Math.max(actions.length - 1, 0));
    this.find(".steps").replaceChildren(...actions.map((name, step) => this.stepButton(name, step)));
    this.find(".handles").replaceChildren(...actions.map((name) => Object.assign(document.createElement("span"), { textContent: name })));
    if (names !== this.names) knobs.replaceChildren(...data.knobs.map((knob) => this.knob(knob)));
    this.names = names;
    for (const mark of ["f1", "half"]) this.find(`[data-jump=${mark}]`).hidden = data.marks?.[mark] === undefined;
    this.find(".axis-title").textContent = `Share of ${data.cases} ${data.isOneCut === false ? "past the threshold" : "flagged"}, riskiest first`;
    this.redraw();
  }

  redraw() {
    for (const knob of this.find(".knobs").children) knob.show();
    this.draw();
  }

  stepButton(name, step) {
    const button = Object.assign(document.createElement("button"), { type: "button", textContent: `Move “${name}”` });
    button.onclick = () => {
      this.step = step;
      this.draw();
    };
    return button;
  }

  knob({ name, title }) {
    const element = document.createElement("div");
    element.className = "knob";
    element.innerHTML = `<label><span></span><input type="number" step="any"></label><input type="range" min="0" max="1" step="0.01">`;
    const [field, slider] = element.querySelectorAll("input"), unit = name.endsWith("works") ? 100 : 1;
    element.querySelector("span").textContent = title;
    slider.ariaLabel = `${title} (slider)`;
    slider.dataset.knob = field.dataset.field = name;
    let scale;
    element.show = () => {
      const value = this.values[name], at = scale?.toPlace(value);
      if (!(at > 0 && at < 1)) scale = sliderScale({ name, value }, Math.max(1, ...Object.values(this.values).map(Math.abs)));
      if (scale.toValue(slider.valueAsNumber) !== value) slider.value = scale.toPlace(value);
      if (!field.matches(":focus")) field.value = rounded(value * unit, 10);
      slider.ariaValueText = field.value;
    };
    slider.oninput = () => {
      this.values[name] = this.edits[name] = scale.toValue(slider.valueAsNumber);
      slider.ariaValueText = field.value = rounded(this.values[name] * unit, 10);
      this.draw();
    };
    slider.onchange = () => this.release(slider.matches(":focus-visible") ? 400 : 0);
    field.onchange = () => {
      if (Number.isNaN(field.valueAsNumber)) field.value = rounded(this.values[name] * unit, 10);
      this.values[name] = this.edits[name] = field.valueAsNumber / unit;
      element.show();
      this.draw();
      this.release();
    };
    return element;
  }

  choose(row, typed) {
    this.set(moved(this.view.cuts, this.step, row), typed);
  }

  set(cuts, typed) {
    const { data, step } = this, isBest = cuts.every((cut, at) => cut === this.view.best[at]);
    this.chosen = isBest && typed === undefined ? null : cuts;
    const thresholds = cuts.map((cut) => (cut === cuts[step] && typed !== undefined ? typed : data.exact[cut]));
    // A later threshold that has no handle stays, unless the first has passed it.
    const kept = data.keptCuts.map((cut) => (cut === null || thresholds[0] === null ? null : data.sign * Math.max(data.sign * cut, data.sign * thresholds[0])));
    this.edits.threshold = this.chosen && [...thresholds, ...kept];
    this.draw();
  }

  jump(mark) {
    this.set(mark === "best" ? this.view.best : [this.data.marks[mark]], mark === "half" ? 0.5 : undefined);
    this.release();
  }

  release(delay = 0) {
    clearTimeout(this.waiting);
    this.waiting = delay && setTimeout(() => this.release(), delay);
    if (delay) return;
    const { threshold, ...costs } = this.edits;
    this.send?.("released", { number: ++this.releases, costs, threshold });
  }

  money(exact, grain) {
    const amount = grain && Math.abs(exact) >= grain ? Math.round(exact / grain) * grain : exact;
    const size = Math.abs(amount);
    let figure = size >= 99.95 ? whole(size) : String(rounded(Number(size.toFixed(9)), 3));
    if (this.data.moneyPattern !== "#" && figure.includes(".") && size >= 0.1) figure = size.toFixed(2);
    return (amount < 0 && figure !== "0" ? "-" : "") + this.data.moneyPattern.replace("#", figure);
  }

  draw() {
    const { data, values } = this, refused = refusal(data, values);
    this.root.classList.toggle("refused", Boolean(refused));
    if (refused) {
      this.view = this.picture = undefined;
      this.find(".chart").replaceChildren();
      for (const element of this.root.querySelectorAll("[data-show]")) write(element, "");
      return write(this.find(".warning"), refused);
    }
    const asDrawn = data.knobs.every((knob) => knob.value === values[knob.name]);
    const steps = [data.terms, ...data.laterTerms].map((terms) => weighed(terms, values, data.place.length));
    // With several cuts or a queue, the best ones stay where they are until Python has answered.
    const stays = asDrawn || !data.isOneCut, { step } = this;
    const best = stays ? data.cuts.best : [breakEven(data, values) ?? cheapest(steps[0], data.allowed, data.tie)];
    const cuts = this.chosen ?? best, row = cuts[step];
    const blankets = weighed(data.blanketTerms, values, data.baselineNames.length);
    const end = cheapest(blankets, data.baselineOptions, data.tie), against = data.today?.name ?? data.baselineNames[end];
    const baseline = data.today ? weighed(data.today.terms, values, 1)[0] : blankets[end];
    const slice = [...Object.values(values), step, cuts.map((cut, at) => (at === step ? "" : cut))].join();
    if (slice !== this.slice) {
      // No point may look better than the recommended one can be expected to be.
      const floor = (asDrawn && data.honest?.floor) ?? false, options = data.place.map((_, at) => moved(cuts, step, at));
      const allowed = options.map((each) => Boolean(fits(data, each)));
      const counted = options.map((each) => each.reduce((sum, cut, at) => sum + steps[at][cut], 0));
      const costs = counted.map((cost, at) => (floor !== false && allowed[at] ? Math.max(cost, floor) : cost));
      this.sliced = { allowed, costs, gains: costs.map((cost) => baseline - cost) };
      this.slice = slice;
    }
    const { allowed, costs, gains } = this.sliced, honest = asDrawn && !this.chosen && data.honest;
    const cost = honest ? honest.cost : costs[row], saving = honest ? honest.gain : gains[row];
    const mark = best.every((cut, at) => at === step || cut === cuts[at]) ? best[step] : undefined;
    this.view = { gains, allowed, cuts, row, best, mark, end, asDrawn, level: asDrawn ? data.byExpectedLoss : null };
    // Moving the threshold only shifts the cursor, which the browser does without repainting.
    const scale = scales(data, this.view, this.width), picture = [slice, this.width, scale.low].join();
    if (picture !== this.picture) {
      this.find(".chart").innerHTML = chartMarkup(data, this.view, scale);
      this.find(".against").textContent = against;
    }
    this.picture = picture;
    this.find(".cursor").style.translate = `${scale.x(data.place[row])}px`;
    this.find(".cursor i").style.translate = `0 ${scale.y(gains[row])}px`;
    [...this.find(".handles").children].forEach((handle, at) => {
      Object.assign(handle.style, { left: `${scale.x(data.place[cuts[at]]) - 1}px`, paddingTop: `${14 * at}px` });
      this.find(".steps").children[at].ariaPressed = at === step;
    });

    const [first] = cuts, caught = Math.round(data.caught[first]), alarms = Math.round(data.alarms[first]);
    const counts = {
      caught, alarms, missed: Math.round(data.positives) - caught, passed: Math.round(data.rows - data.positives) - alarms,
    };
    const shown = {
      ...Object.fromEntries(Object.entries(counts).map(([name, count]) => [name, whole(count)])),
      flagged: whole(caught + alarms),
      flaggedNote: `flagged (${percent((caught + alarms) / data.rows)})${first ? `, from a risk of ${percent(data.risk[first])} up` : ""}`,
      tiers: cuts.length > 1 ? bands(data, cuts).map((rows, at) => `${data.actions[at]} ${whole(rows)}`).join(" · ") : "",
      cost: this.money(cost, data.costGrain),
      gain: `${this.view.level === null ? (saving < 0 ? "Loses" : "Saves") : `The score alone ${saving < 0 ? "loses" : "saves"}`} ${this.money(Math.abs(saving), data.grain)}`,
      saving: `against ${against}`,
      basis: asDrawn ? `Figures are ${data.span}.` : `Counted ${data.span}, with hindsight: near the top this is optimistic.`,
    };
    this.find(".money").dataset.cost = cost;
    write(this.find(".warning"), allowed[row] ? "" : "This is outside your limits.");
    for (const element of this.root.querySelectorAll("[data-show]")) write(element, shown[element.dataset.show]);
    for (const [name, count] of Object.entries(counts)) this.find(`.bar .${name}`).style.flex = `${count} 0 0`;
    for (const button of this.root.querySelectorAll("[data-jump]")) {
      if (button.dataset.jump === "best") button.lastChild.data = data.bestTitle;
      button.ariaPressed = row === (button.dataset.jump === "best" ? mark : data.marks[button.dataset.jump]);
    }
    const ranges = asDrawn ? "Blue band: the likely range. Green strip: as good as the best, within noise. " : "The likely ranges were worked out for other costs, so are hidden. ";
    const key = (data.isOneCut ? ranges : "") + (data.today ? "Ring: today. " : "") + (allowed.includes(false) ? "Grey: outside your limits." : "");
    write(this.find(".key"), key);
    const position = this.find(".position");
    if (!(this.held && position.matches(":active"))) position.value = data.place[row];
    position.ariaValueText = `${shown.flagged} ${shown.flaggedNote}`;
    const field = this.find(".threshold");
    if (!field.matches(":focus") || this.held) field.value = data.threshold[row] ?? "";
  }
}

export default function mount({ parentElement, data, setStateValue }) {
  const root = parentElement.querySelector(".panel");
  if (!panels.has(root)) panels.set(root, new Panel(root));
  panels.get(root).load(data, setStateValue);
}
