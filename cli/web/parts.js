"use strict";
// What all pages are made of. Data enters the document as text nodes alone, never as markup.

const views = {};
// The reader's choices, by table or chart. They outlast a redrawing.
const choices = new Map();

function fill(node, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) {
        if (name.startsWith("on")) node[name] = value;
        else if (value != null) node.setAttribute(name, value);
    }
    for (const child of children.flat(Infinity)) if (child) node.append(child);
    return node;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
    fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const colour = (index) => `var(--c${index % 8})`;
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const most = (numbers) => numbers.reduce((a, b) => Math.max(a, b ?? 0), 0);
const unique = (items) => [...new Set(items)];
const plural = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const ofKind = (records, kind) => records.filter((record) => record.kind === kind);

function groupBy(items, keyOf) {
    const groups = new Map();
    for (const item of items) {
        if (!groups.has(keyOf(item))) groups.set(keyOf(item), []);
        groups.get(keyOf(item)).push(item);
    }
    return [...groups];
}

// Control characters, and those that turn the direction of what follows.
// eslint-disable-next-line no-control-regex
const printable = (words) => words.replace(/[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g, "?");

const grouping = new Intl.NumberFormat("en");
const whole = (number) => grouping.format(Math.round(number));
const figure = (number) =>
    number >= 1000 ? whole(number)
    : number > 0 && number < 0.01 ? number.toPrecision(1)
    : number.toFixed(number >= 100 ? 1 : 2);
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const marked = (text, status) => ({ scaled: `${text}*`, estimated: `~${text}` })[status] ?? text;
const worstStatus = (statuses) => ["estimated", "scaled"].find((status) => statuses.includes(status)) ?? "ok";

function heading(title, ...lines) {
    document.title = `dramstat: ${title}`;
    return html("header", {}, html("h1", {}, html("span", {}, "dramstat"), title), lines.map(note));
}

const note = (words) => words && html("p", {}, words);
const row = (...cards) => html("div", { class: "row" }, cards);
const key = (name, paint) =>
    html("span", { class: "key" }, html("i", { style: `background:${paint}` }), name);
const card = (title, extras, ...content) =>
    html("section", {}, html("div", { class: "top" }, html("h2", {}, title), extras), content);
const tile = (name, value, unit, detail) =>
    html("section", { class: "tile" }, note(name), html("b", {}, value), html("span", {}, unit), note(detail));

function cell(column, item, largest) {
    const value = column.value(item);
    const text = value == null ? "–" : column.format ? column.format(value, item) : String(value);
    if (!column.bar) return html("td", { class: column.format ? null : "words" }, text);
    const paint = `color-mix(in srgb, ${column.bar} 30%, transparent)`;
    const style = `background-image:linear-gradient(${paint},${paint});` +
        `background-size:${(97 * value) / (largest || 1)}% 64%`;
    return html("td", { class: "bar", style }, text);
}

// A column is {name, value(item)}. One of numbers has a `format`, and may have a `bar`'s colour.
// Columns without any value are left out.
function table(id, allColumns, items) {
    const MOST_ROWS = 500;
    const columns = allColumns.filter((column) => items.some((item) => column.value(item) != null));
    const largest = columns.map((column) => column.bar && most(items.map(column.value)));
    const order = new Intl.Collator("en", { numeric: true });
    const box = html("div", { class: "scroll", "data-table": id });

    function sorted({ name, sign } = {}) {
        const column = columns.find((each) => each.name === name);
        const compare = column?.format ? (a, b) => a - b : order.compare;
        return !column ? items : [...items].sort((left, right) => {
            const a = column.value(left), b = column.value(right);
            return (a == null) - (b == null) || sign * compare(a, b);
        });
    }

    function header(column) {
        const sign = choices.get(id)?.name === column.name ? choices.get(id).sign : 0;
        const onclick = () => {
            choices.set(id, { name: column.name, sign: -sign || (column.format ? -1 : 1) });
            draw();
            box.querySelector("[aria-sort] button").focus();
        };
        const attributes = {
            class: column.format ? null : "words",
            "aria-sort": sign ? (sign > 0 ? "ascending" : "descending") : null,
        };
        return html("th", attributes, html("button", { onclick }, column.name));
    }

    function draw() {
        const rows = sorted(choices.get(id)).slice(0, MOST_ROWS).map((item) =>
            html("tr", {}, columns.map((column, i) => cell(column, item, largest[i]))));
        box.replaceChildren(
            html("table", {}, html("thead", {}, html("tr", {}, columns.map(header))), html("tbody", {}, rows)));
    }

    draw();
    return [box, items.length > MOST_ROWS && note(`The first ${MOST_ROWS} of ${whole(items.length)}, in this order.`)];
}
