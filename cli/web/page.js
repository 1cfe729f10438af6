// Reads the data, draws the view, and keeps a live page up to date.

const main = document.querySelector("main");
let content = readData(document);

function readData(source) {
    const data = source.getElementById("data");
    const records = data.textContent.trim().split("\n").map((line) => JSON.parse(line));
    for (const record of records)
        for (const name in record) if (typeof record[name] === "string") record[name] = printable(record[name]);
    return { view: views[data.dataset.view], page: ofKind(records, "page")[0], records };
}

function paintCharts() {
    const charts = [...main.querySelectorAll(".chart")], widths = charts.map((box) => box.clientWidth);
    charts.forEach((box, i) => box.paint(widths[i]));
}

function draw() {
    const tables = () => [...main.querySelectorAll("[data-table]")];
    const scrolled = new Map(tables().map((box) => [box.dataset.table, box.scrollTop]));
    main.replaceChildren(html("div", {}, content.view(content.page, content.records)));
    for (const box of tables()) box.scrollTop = scrolled.get(box.dataset.table) ?? 0;
    paintCharts();
}

async function refresh() {
    const isInUse = document.hidden || main.querySelector(".chart:hover") || !getSelection().isCollapsed;
    try {
        if (!isInUse) {
            const reply = await fetch(location.href, { signal: AbortSignal.timeout(10000) });
            content = readData(new DOMParser().parseFromString(await reply.text(), "text/html"));
            draw();
        }
    } catch {
        if (!main.querySelector("[role=alert]"))
            main.prepend(html("section", { role: "alert" }, "dramstat does not answer. These are its last readings."));
    }
    setTimeout(refresh, 1000 * content.page.refresh);
}

draw();
addEventListener("resize", paintCharts);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", paintCharts);
if (content.page.refresh && location.protocol.startsWith("http")) setTimeout(refresh, 1000 * content.page.refresh);
