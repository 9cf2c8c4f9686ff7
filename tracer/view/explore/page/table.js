// The table of functions, and that of the slowest calls.

/** @type {Figure[]} */
const COLUMNS = ["cpu", "self", "total", "calls", "p50", "p99", "max"];
const MOST_ROWS = 300;
const COMMON_CALLS = 20; // fewer have no usual time

/**
 * @param {{id: number, cells: string[], share: number, onclick: () => void}} line
 */
function lineOf({ id, cells, share, onclick }) {
	const module = element("span", "note", ` ${meta.functions[id]?.[1] ?? ""}`);
	const line = element("tr", "", element("td", "", nameOf(id), module), ...cells.map((cell) => element("td", "", cell)));

	line.style.setProperty("--share", `${100 * share}%`);
	line.title = meta.functions[id]?.[2] ?? nameOf(id);
	line.onclick = onclick;
	return line;
}

/**
 * @param {HTMLElement} table
 * @param {string[]} headings
 * @param {HTMLElement[]} lines
 */
function fillTable(table, headings, lines) {
	const cells = headings.map((heading) => element("th", "", heading));

	table.replaceChildren(element("thead", "", element("tr", "", ...cells)), element("tbody", "", ...lines));
	return cells;
}

/** @param {Figures} figures */
function drawTable(figures) {
	// With no waits, a function's own CPU time is its self time.
	const columns = COLUMNS.slice(figures.rows.some((row) => row.cpu !== row.self) ? 0 : 1);
	const sort = state.sort === "cpu" ? columns[0] : state.sort;
	const column = columns.find((name) => name === sort);
	const rows = figures.rows.filter((row) => isSought(row.id)).sort(
		(a, b) => (column ? b[column] - a[column] : nameOf(a.id).localeCompare(nameOf(b.id))));
	const whole = figures.rows.reduce((sum, row) => sum + row.cpu, 0) || 1;
	const lines = rows.slice(0, MOST_ROWS).map((row) => {
		const cells = columns.map((name) => (name === "calls" ? showCount : showTime)(row[name]));
		const line = lineOf({ id: row.id, cells, share: row.cpu / whole, onclick: () => change({ fn: row.id, call: -1 }) });

		line.ariaSelected = `${row.id === state.fn}`;
		return line;
	});
	const notes = [
		figures.isEstimate ? "an estimate, while every call is counted…" : figures.note,
		figures.isDamaged && "the file is damaged here",
		rows.length > MOST_ROWS && `the first ${MOST_ROWS} of ${showCount(rows.length)}`,
	];

	for (const heading of fillTable(byId("table"), ["function", ...columns], lines)) {
		heading.onclick = () => change({ sort: heading.textContent ?? "" });
		heading.ariaSort = heading.textContent === sort ? "descending" : null;
	}
	byId("figures-note").textContent = notes.filter(Boolean).join("; ");
}

/** @param {Row} row */
function slowestOf(row) {
	return row.bins[row.bins.length - 1];
}

/**
 * Whether their slowest calls began and ended together, as when one only called the other.
 * @param {Row} a
 * @param {Row} b
 */
function areOneSpike(a, b) {
	const [[, , start, length], [, , otherStart, otherLength]] = [slowestOf(a), slowestOf(b)];

	return Math.abs(start - otherStart) + Math.abs(start + length - otherStart - otherLength) < length / 20;
}

/**
 * Each function's slowest call, by how much longer it took than its usual one.
 * @param {Figures} figures
 */
function drawSlowest(figures) {
	const isCommon = (/** @type {Row} */ row) => Number(row.calls >= COMMON_CALLS);
	const ranked = figures.rows.filter((row) => row.bins.length && isSought(row.id))
		.sort((a, b) => isCommon(b) - isCommon(a) || b.max - b.p50 - (a.max - a.p50) || b.max - a.max).slice(0, 200);
	const rows = ranked.filter((row) => !ranked.some((other) => other.calls > row.calls && areOneSpike(row, other)));

	fillTable(byId("slowest"), ["function", "slowest", "usual", "at"], rows.slice(0, 20).map((row) => {
		const [, , start, length, duration] = slowestOf(row);

		return lineOf({
			id: row.id,
			cells: [duration, row.p50, start].map(showTime),
			share: 0,
			onclick: () => goToCall(row.id, start, length),
		});
	}));
}
