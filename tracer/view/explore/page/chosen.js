// The chosen call, and the chosen function with its histogram, callers and callees.

/** The chosen call's values, which a sketch of the timeline lacks if it left out the call's start. */
let chosenText = "";

async function loadChosenText() {
	const { call, fn } = state;
	const lanes = call < 0 ? [] : (await source.timeline(call, call + 1, 1)).lanes;

	chosenText = lanes.flatMap((lane) => lane.rows.flat())
		.find((box) => box.start === call && box.id === fn)?.text ?? "";
}

/**
 * The chosen call and its lane. A file may have it only as the slowest of its bin.
 * @param {Figures[]} allFigures
 * @returns {{box: Box, lane?: Lane}?}
 */
function findCall(...allFigures) {
	const bin = allFigures.flatMap((figures) => figures.rows.find((row) => row.id === state.fn)?.bins ?? [])
		.find(([, , start]) => start === state.call);

	for (const lane of state.call < 0 ? [] : timeline.lanes) {
		for (const row of lane.rows) {
			const first = firstEnding(row, state.call);
			const box = row.slice(first, first + 2).find(
				(each) => each.start === state.call && each.id === state.fn && each.calls === 1);

			if (box)
				return { box: box.text ? box : { ...box, text: chosenText }, lane };
		}
	}
	return bin ? {
		box: { start: bin[2], end: bin[2] + bin[3], id: state.fn, calls: 1, duration: bin[4], waited: 0, text: bin[5] ?? chosenText },
	} : null;
}

/** @param {{box: Box, lane?: Lane}?} call */
function drawCall(call) {
	if (!call) {
		byId("call").replaceChildren();
		return;
	}
	const { box, lane } = call;
	const clock = meta.startMs && new Date(meta.startMs + box.start / 1e6).toLocaleTimeString(
		"en-GB", { hour: "2-digit", minute: "2-digit", second: "2-digit", fractionalSecondDigits: 3 });
	const facts = [
		`at ${showTime(box.start)}${clock ? ` (${clock})` : ""}`,
		lane?.name,
		box.waited && `${showTime(box.waited)} waiting`,
		box.end === state.to && box.end < meta.length && "it may go on past the view",
	];

	byId("call").replaceChildren(
		element("h2", "", `One call, of ${showTime(box.duration)}`),
		element("p", "values", nameOf(box.id) + box.text),
		element("p", "note", facts.filter(Boolean).join(" · ")));
}

/**
 * Heights are logarithmic, so that one slow call shows beside millions.
 * @param {Row} row
 */
function histogramOf(row) {
	const [first, last] = [row.bins[0][0], row.bins[row.bins.length - 1][0]];
	const most = Math.max(...row.bins.map(([, calls]) => calls));
	const edge = (/** @type {number} */ index) => showTime(2 ** (index >> 1) * (index & 1 ? 1.5 : 1));
	const bars = Array.from({ length: last - first + 1 }, () => element("div", ""));

	for (const [index, calls, start, length, duration] of row.bins) {
		const bar = bars[index - first];

		bar.className = "bin";
		bar.style.setProperty("--share", `${(100 * Math.log(calls * 3)) / Math.log(most * 3)}%`);
		bar.onclick = () => goToCall(row.id, start, length);
		giveTip(bar, `${showCount(calls)} from ${edge(index)} to ${edge(index + 1)}\nClick for the slowest, of ${showTime(duration)}`);
	}
	return [
		element("div", "bins", ...bars),
		element("p", "note", element("span", "", edge(first)), element("span", "", edge(last + 1))),
	];
}

/**
 * @param {string} heading
 * @param {Edge[]} edges
 * @param {0 | 1} other Which end to name.
 */
function edgeTable(heading, edges, other) {
	const table = element("table", "");
	const whole = edges.reduce((sum, edge) => sum + edge[3], 0) || 1;
	const lines = edges.filter((edge) => edge[other] >= 0).sort((a, b) => b[3] - a[3]).slice(0, 50).map((edge) => lineOf({
		id: edge[other],
		cells: [showCount(edge[2]), showTime(edge[3])],
		share: edge[3] / whole,
		onclick: () => change({ fn: edge[other], call: -1 }),
	}));

	if (lines.length)
		fillTable(table, [heading, "calls", "total"], lines);
	return table;
}

/**
 * With none chosen, it is the one with most time of its own.
 * @param {Figures} figures
 */
function drawFunction(figures) {
	const id = state.fn >= 0 ? state.fn : [...figures.rows].sort((a, b) => b.cpu - a.cpu)[0]?.id ?? -1;
	const row = figures.rows.find((each) => each.id === id);
	const [short, module, full, file, line] = meta.functions[id] ?? [];

	byId("function").replaceChildren(...(short ? [
		element("h2", "", short),
		element("p", "note", [full, module, file && `${file}:${line}`].filter(Boolean).join(" · ")),
		...(row?.bins.length ? histogramOf(row) : [element("p", "note", "No call of it starts in this range.")]),
		edgeTable("callers", figures.edges.filter((edge) => edge[1] === id), 0),
		edgeTable("callees", figures.edges.filter((edge) => edge[0] === id), 1),
	] : []));
}
