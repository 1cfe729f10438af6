// Charts. An axis is {from, to, ticks, label(tick), title}, and may be `isLog`.

const MARGIN = { left: 52, right: 14, top: 24, bottom: 38 };
const LOWEST_TOP = 0.01; // finer labels would not fit the margin

function steps(from, to, step) {
    const first = Math.ceil(from / step - 1e-9);
    return Array.from({ length: Math.floor(to / step + 1e-9) - first + 1 }, (_, i) => (first + i) * step);
}

const plain = (number) => number.toLocaleString("en", { maximumSignificantDigits: 6 });

function linearAxis(title, highest) {
    const rough = (highest || 1) / 5, power = 10 ** Math.floor(Math.log10(rough));
    const step = power * [1, 2, 2.5, 5, 10].find((factor) => factor * power >= rough);
    const to = Math.ceil((highest || 1) / step) * step;
    return { title, from: 0, to, ticks: steps(0, to, step), label: plain };
}

// Ticks are at the powers of `base`, times each of `factors`.
function logAxis(title, values, base, factors, label = plain) {
    const from = Math.min(...values) / 1.2, to = Math.max(...values) * 1.2;
    const exponent = (value) => Math.log(value) / Math.log(base);
    const ticks = steps(exponent(from) - 1, exponent(to), 1)
        .flatMap((power) => factors.map((factor) => factor * base ** power))
        .filter((tick) => tick >= from && tick <= to);
    return { title, from, to, ticks, label, isLog: true };
}

const two = (number) => String(number).padStart(2, "0");

function clock(seconds) {
    const time = new Date(Math.round(1000 * seconds));
    return {
        day: `${time.getFullYear()}-${two(time.getMonth() + 1)}-${two(time.getDate())}`,
        minute: `${two(time.getHours())}:${two(time.getMinutes())}`,
        second: time.toTimeString().slice(0, 8),
        instant: `${time.toTimeString().slice(0, 8)}.${String(time.getMilliseconds()).padStart(3, "0")}`,
        offset: -60 * time.getTimezoneOffset(),
        zone: time.toTimeString().slice(9, 17).replace("GMT", "UTC").replace("+0000", ""),
    };
}

function timeAxis(from, to) {
    const DAY = 86400, rough = (to - from) / 12, { offset, zone } = clock(from);
    const step = [0.001, 0.01, 0.05, 0.1, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600,
        7200, 10800, 21600, 43200].find((each) => each >= rough) ?? DAY * Math.ceil(rough / DAY);
    const part = step >= DAY ? "day" : step >= 60 ? "minute" : step >= 1 ? "second" : "instant";
    const label = (tick) => clock(tick)[step >= 3600 && clock(tick).minute === "00:00" ? "day" : part];
    const ticks = steps(from + offset, to + offset, step).map((tick) => tick - offset);
    return { title: `time, ${zone}`, from, to, ticks, label };
}

function scale(axis, start, end) {
    const warp = axis.isLog ? Math.log : (value) => value;
    return (value) =>
        start + ((warp(value) - warp(axis.from)) / (warp(axis.to) - warp(axis.from))) * (end - start);
}

function drawAxes(xAxis, yAxis, { x, y, left, right, top, bottom }) {
    const text = (at, height, anchor, words) => svg("text", { x: at, y: height, "text-anchor": anchor }, words);
    const room = 7.5 * most(xAxis.ticks.map((tick) => xAxis.label(tick).length)) + 12;
    const every = Math.ceil((room * xAxis.ticks.length) / (right - left));
    return [
        yAxis.ticks.map((tick) => [
            !yAxis.isBare && svg("line", { class: "grid", x1: left, x2: right, y1: y(tick), y2: y(tick) }),
            text(left - 8, y(tick) + 4, "end", yAxis.label(tick)),
        ]),
        xAxis.ticks.filter((tick, i) => i % every === 0 && x(tick) + room / 2 < right + 36).map((tick) => [
            svg("line", { class: "grid", x1: x(tick), x2: x(tick), y1: bottom, y2: bottom + 4 }),
            text(x(tick), bottom + 17, "middle", xAxis.label(tick)),
        ]),
        text(0, top - 12, "start", yAxis.title),
        text((left + right) / 2, bottom + 35, "middle", xAxis.title),
    ];
}

// `paint(frame)` gives the shapes, and `explain(frame, px, py)` the words for a point under the
// pointer. Painting waits until the page has its layout, which gives the width.
function chart(height, xAxis, yAxis, paint, explain) {
    const box = html("div", { class: "chart", style: `height:${height}px` });
    box.paint = (width) => {
        const left = MARGIN.left, right = width - MARGIN.right, top = MARGIN.top, bottom = height - MARGIN.bottom;
        const frame = { box, left, right, top, bottom, x: scale(xAxis, left, right), y: scale(yAxis, bottom, top) };
        const tip = html("div", { class: "tip", hidden: "" });
        box.replaceChildren();
        const label = `${yAxis.title} against ${xAxis.title}`;
        box.append(svg("svg", { role: "img", "aria-label": label }, drawAxes(xAxis, yAxis, frame), paint(frame)), tip);
        box.onpointerleave = () => (tip.hidden = true);
        box.onpointermove = (event) => {
            const corner = box.getBoundingClientRect();
            const px = event.clientX - corner.left, py = event.clientY - corner.top;
            tip.textContent = px >= left && px < right ? explain(frame, px, py) : "";
            tip.hidden = !tip.textContent;
            tip.style.left = px < width / 2 ? `${px + 14}px` : "";
            tip.style.right = px < width / 2 ? "" : `${width - px + 14}px`;
        };
    };
    return box;
}

// The stretches [first, end) in which `test(index)` holds.
function runs(count, test) {
    const found = [];
    for (let i = 0; i < count; i++) {
        if (!test(i)) continue;
        if (found.at(-1)?.[1] === i) found.at(-1)[1]++;
        else found.push([i, i + 1]);
    }
    return found;
}

const path = (points) => `M${points.map(([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`).join("L")}`;

function level({ y, left, right }, value, label) {
    return [
        svg("line", { class: "mark", x1: left, x2: right, y1: y(value), y2: y(value) }),
        svg("text", { x: right, y: y(value) - 5, "text-anchor": "end" }, label),
    ];
}

const slotAt = (page, { left, right }, px) => Math.floor(((px - left) / (right - left)) * page.slots);

function slotTime(page, slot) {
    const time = clock(page.start + (slot + 1) * page.step);
    return `${time.day} ${page.step < 1 ? time.instant : time.second}`;
}

const slotStatus = ({ marks }, slot) => ({ o: "ok", s: "scaled", e: "estimated" })[marks[slot].toLowerCase()];

// A line is {name, colour, means, highs, marks}. It stops at a gap, and is dashed where its values
// are scaled or estimated. Its shade reaches up to the highs, if slots hold several intervals.
function timeChart(page, unit, lines, { peak = 0, top = 0 } = {}) {
    const highest = most([LOWEST_TOP, peak * 1.05, top, ...lines.map((line) => most(line.highs ?? line.means))]);

    function paintLine({ x, y }, line) {
        const at = (slot) => x(page.start + slot * page.step);
        const trace = (values, [first, end]) => [
            [at(first), y(values[first])],
            ...values.slice(first, end).map((value, i) => [at(first + i + 0.5), y(value)]),
            [at(end), y(values[end - 1])],
        ];
        const isSure = (slot) => slotStatus(line, slot) === "ok";
        const stretches = (test) => runs(page.slots, (slot) => line.means[slot] != null && test(slot));
        const shade = (run) => line.highs
            ? [...trace(line.highs, run), ...trace(line.means, run).reverse()]
            : [...trace(line.means, run), [at(run[1]), y(0)], [at(run[0]), y(0)]];
        // A spike may be narrower than a pixel, and then only its outline shows.
        const shading = line.highs ? { opacity: 0.3, stroke: line.colour } : { opacity: 0.08 };
        const stroke = (kind) => (run) =>
            svg("path", { class: kind, d: path(trace(line.means, run)), stroke: line.colour });
        return [
            // Two colours on each other would look like the grey of a gap.
            (line.highs || lines.length === 1) && stretches(() => true).map((run) =>
                svg("path", { d: path(shade(run)), fill: line.colour, ...shading })),
            stretches(isSure).map(stroke("line")),
            stretches((slot) => !isSure(slot)).map(stroke("line doubtful")),
        ];
    }

    function paintGaps({ x, top: y, bottom }) {
        const hasGap = (slot) => lines.every((line) => line.marks[slot] < "a" || line.means[slot] == null);
        return runs(page.slots, hasGap).map(([first, end]) => {
            const from = x(page.start + first * page.step), to = x(page.start + end * page.step);
            return svg("rect", { class: "gap", x: from, y, width: Math.max(to - from, 1.5), height: bottom - y });
        });
    }

    function explain(frame, px) {
        const slot = slotAt(page, frame, px);
        const show = (line, values) => marked(figure(values[slot]), slotStatus(line, slot));
        const value = (line) => line.means[slot] == null ? "no value"
            : `${show(line, line.means)} ${unit}${line.highs ? `, at most ${show(line, line.highs)}` : ""}`;
        return [slotTime(page, slot), ...lines.map((line) => `${line.name}: ${value(line)}`)].join("\n");
    }

    const paint = (frame) => [
        paintGaps(frame),
        lines.map((line) => paintLine(frame, line)),
        peak > 0 && level(frame, peak, `peak ${figure(peak)}`),
    ];
    return chart(230, timeAxis(page.start, page.end), linearAxis(unit, highest), paint, explain);
}

// A band is {name, shades, describe(slot)}; a shade goes from -1 to 1, and null is a gap.
function heatMap(page, title, bands) {
    const rgb = (name) => {
        const hex = getComputedStyle(document.body).getPropertyValue(name).trim();
        return [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
    };
    const yAxis = {
        title, from: bands.length, to: 0, isBare: true,
        ticks: bands.map((_, i) => i + 0.5), label: (tick) => bands[tick - 0.5].name,
    };

    function paint({ box, left, right, top, bottom, y }) {
        const [cold, neutral, warm] = ["--c0", "--neutral", "--c1"].map(rgb);
        const image = new ImageData(page.slots, bands.length);
        bands.forEach((band, line) => band.shades.forEach((shade, slot) => {
            const end = shade < 0 ? cold : warm, share = Math.min(Math.abs(shade), 1);
            if (shade != null)
                image.data.set([...neutral.map((part, i) => part + share * (end[i] - part)), 255],
                    4 * (line * page.slots + slot));
        }));
        const style = `left:${left}px;top:${top}px;width:${right - left}px;height:${bottom - top}px`;
        const canvas = html("canvas", { width: page.slots, height: bands.length, style });
        canvas.getContext("2d").putImageData(image, 0, 0);
        box.append(canvas);
        return bands.map((_, i) => svg("line", { x1: left, x2: right, y1: y(i), y2: y(i), stroke: "var(--card)" }));
    }

    function explain(frame, px, py) {
        const band = bands[Math.floor(((py - frame.top) / (frame.bottom - frame.top)) * bands.length)];
        const slot = slotAt(page, frame, px);
        return band ? `${slotTime(page, slot)}\n${title} ${band.name}: ${band.describe(slot)}` : "";
    }

    const height = MARGIN.top + MARGIN.bottom + 16 * bands.length;
    return chart(height, timeAxis(page.start, page.end), yAxis, paint, explain);
}

// Bars side by side: a set is {name, colour, values}, with a value for each of the `names`, and
// perhaps `statuses` for them. An estimate is pale.
function barChart(xTitle, yTitle, names, sets) {
    const xAxis = {
        title: xTitle, from: 0, to: names.length,
        ticks: names.map((_, i) => i + 0.5), label: (tick) => names[tick - 0.5],
    };
    const paint = ({ x, y }) => {
        const width = Math.min((0.8 * (x(1) - x(0))) / sets.length, 56);
        return sets.map((set, place) => set.values.map((value, i) => value != null && svg("rect", {
            x: x(i + 0.5) + (place - sets.length / 2) * width + 1, y: y(value),
            width: Math.max(width - 2, 1), height: y(0) - y(value), rx: 2, fill: set.colour,
            opacity: set.statuses?.[i] === "estimated" ? 0.5 : null,
        })));
    };
    const explain = (frame, px) => {
        const i = slotAt({ slots: names.length }, frame, px);
        const value = ({ values, statuses }) =>
            values[i] == null ? "no value" : `${marked(figure(values[i]), statuses?.[i])} ${yTitle}`;
        return [names[i], ...sets.map((set) => `${set.name}: ${value(set)}`)].join("\n");
    };
    return chart(280, xAxis, linearAxis(yTitle, most(sets.map((set) => most(set.values)))), paint, explain);
}

// A point is {x, y, low, high, status, words}, and hollow if it is an estimate. A mark,
// {x, label}, is a vertical line.
function curveChart(xAxis, yAxis, points, marks = []) {
    const paint = ({ x, y, top, bottom }) => [
        marks.filter((mark) => mark.x > xAxis.from && mark.x < xAxis.to).map((mark) => [
            svg("line", { class: "mark", x1: x(mark.x), x2: x(mark.x), y1: top, y2: bottom }),
            svg("text", { x: x(mark.x), y: top - 6, "text-anchor": "middle" }, mark.label),
        ]),
        svg("path", { class: "line", stroke: colour(0), d: path(points.map((point) => [x(point.x), y(point.y)])) }),
        points.map((point) => [
            svg("line", {
                x1: x(point.x), x2: x(point.x), y1: y(point.low), y2: y(point.high),
                stroke: colour(0), "stroke-width": 5, "stroke-linecap": "round", opacity: 0.25,
            }),
            svg("circle", {
                cx: x(point.x), cy: y(point.y), r: 3, stroke: colour(0),
                fill: point.status === "estimated" ? "var(--card)" : colour(0),
            }),
        ]),
    ];
    const explain = ({ x, y }, px, py) => {
        const distance = (point) => Math.hypot(x(point.x) - px, y(point.y) - py);
        return points.reduce((a, b) => (distance(a) <= distance(b) ? a : b)).words;
    };
    return chart(360, xAxis, yAxis, paint, explain);
}
