// The table of functions, and that of the slowest calls.

/** @type {Figure[]} */
const COLUMNS = ["self", "total", "calls", "p50", "p99", "max"];
const MOST_ROWS = 300;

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
	const column = COLUMNS.find((name) => name === state.sort);
	const rows = figures.rows.filter((row) => isSought(row.id)).sort(
		(a, b) => (column ? b[column] - a[column] : nameOf(a.id).localeCompare(nameOf(b.id))));
	const whole = figures.rows.reduce((sum, row) => sum + row.self, 0) || 1;
	const lines = rows.slice(0, MOST_ROWS).map((row) => {
		const cells = COLUMNS.map((name) => (name === "calls" ? showCount : showTime)(row[name]));
		const line = lineOf({ id: row.id, cells, share: row.self / whole, onclick: () => change({ fn: row.id, call: -1 }) });

		line.ariaSelected = `${row.id === state.fn}`;
		return line;
	});
	const notes = [
		figures.isEstimate ? "an estimate, while every call is counted…" : figures.note,
		figures.isDamaged && "the file is damaged here",
		rows.length > MOST_ROWS && `the first ${MOST_ROWS} of ${showCount(rows.length)}`,
	];

	for (const heading of fillTable(byId("table"), ["function", ...COLUMNS], lines)) {
		heading.onclick = () => change({ sort: heading.textContent ?? "" });
		heading.ariaSort = heading.textContent === state.sort ? "descending" : null;
	}
	byId("figures-note").textContent = notes.filter(Boolean).join("; ");
}

/**
 * Each function's slowest call, by how much longer it took than its usual one.
 * @param {Figures} figures
 */
function drawSlowest(figures) {
	const rows = figures.rows.filter((row) => row.bins.length && isSought(row.id))
		.sort((a, b) => b.max - b.p50 - (a.max - a.p50) || b.max - a.max).slice(0, 20);

	fillTable(byId("slowest"), ["function", "slowest", "usual", "at"], rows.map((row) => {
		const [, , start, length, duration] = row.bins[row.bins.length - 1];

		return lineOf({
			id: row.id,
			cells: [duration, row.p50, start].map(showTime),
			share: 0,
			onclick: () => goToCall(row.id, start, length),
		});
	}));
}
