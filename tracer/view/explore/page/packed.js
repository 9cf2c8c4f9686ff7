// The source of a page that holds its own data. The figures of a part come from its boxes.

/** @typedef {{box: Box, total: number, self: number, cpu: number}} Part */

/**
 * The index of the first box that ends at or after a time.
 * @param {Box[]} row
 * @param {number} time
 */
function firstEnding(row, time) {
	let low = 0;

	for (let high = row.length; low < high;) {
		const middle = (low + high) >> 1;

		if (row[middle].end < time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/**
 * @param {number} id
 * @param {Part[]} parts
 * @returns {Row}
 */
function rowOfBoxes(id, parts) {
	const sum = (/** @type {(part: Part) => number} */ pick) =>
		Math.round(parts.reduce((all, part) => all + pick(part), 0));
	const single = parts.map(({ box }) => box).filter((box) => box.calls === 1)
		.sort((a, b) => a.duration - b.duration);
	const rank = (/** @type {number} */ share) => single[Math.ceil(single.length * share) - 1]?.duration ?? 0;
	/** @type {Map<number, Bin>} */
	const bins = new Map();

	for (const box of single) {
		const power = Math.floor(Math.log2(Math.max(box.duration, 2)));
		const index = 2 * power + Number(box.duration >= 1.5 * 2 ** power);

		bins.set(index, [index, (bins.get(index)?.[1] ?? 0) + 1, box.start, box.end - box.start, box.duration, box.text]);
	}
	return {
		id, calls: sum(({ box }) => box.calls), total: sum((part) => part.total), self: sum((part) => part.self),
		cpu: sum((part) => part.cpu),
		p50: rank(0.5), p99: rank(0.99), max: rank(1), bins: [...bins.values()],
	};
}

/**
 * @param {Lane[]} lanes
 * @param {number} from
 * @param {number} to
 * @returns {Figures}
 */
function figuresOfBoxes(lanes, from, to) {
	/** @type {Map<number, Part[]>} */
	const parts = new Map();
	/** @type {Map<string, Path>} */
	const paths = new Map();
	/** @type {Map<string, Edge>} */
	const edges = new Map();

	/**
	 * Takes the boxes of one row that lie under a caller, and returns their time and CPU time.
	 * @param {Box[][]} rows
	 * @param {{start: number, end: number, number: number, ids: number[]}} outer
	 */
	function visit(rows, outer) {
		const row = rows[outer.ids.length] ?? [];
		const caller = outer.ids.at(-1) ?? -1;
		const all = { total: 0, cpu: 0 };

		for (let i = firstEnding(row, outer.start + 1); i < row.length && row[i].start < outer.end; i++) {
			const box = row[i];
			const start = Math.max(box.start, outer.start);
			const end = Math.min(box.end, outer.end);
			const total = box.duration * Math.min(1, (end - start) / (box.end - box.start || 1));
			const cpu = total * (1 - box.waited / (box.duration || 1));
			const path = paths.get(`${outer.number} ${box.id}`) ?? [paths.size, outer.number, box.id, 0];
			const edge = edges.get(`${caller} ${box.id}`) ?? [caller, box.id, 0, 0];
			const once = outer.ids.includes(box.id) ? 0 : total;

			paths.set(`${outer.number} ${box.id}`, path);
			path[3] += cpu;
			all.total += total;
			all.cpu += cpu;
			const inner = visit(rows, { start, end, number: path[0], ids: [...outer.ids, box.id] });

			if (box.start < outer.start)
				continue;
			edges.set(`${caller} ${box.id}`, [caller, box.id, edge[2] + box.calls, edge[3] + once]);
			parts.set(box.id, parts.get(box.id) ?? []);
			parts.get(box.id)?.push({ box, total: once, self: Math.max(0, total - inner.total), cpu: Math.max(0, cpu - inner.cpu) });
		}
		return all;
	}

	for (const lane of lanes)
		visit(lane.rows, { start: from, end: to, number: -1, ids: [] });
	return {
		rows: [...parts].map(([id, ofOne]) => rowOfBoxes(id, ofOne)),
		edges: [...edges.values()],
		paths: [...paths.values()],
		note: "about, from the boxes in this file",
	};
}

/**
 * @param {{meta: Meta, figures: Figures, timeline: PackedTimeline}} data
 * @returns {Source}
 */
function packedSource(data) {
	const lanes = unpackLanes(data.timeline);
	const { least } = data.timeline;
	const note = noteOfLanes(data.timeline) + (least ?
		`To fit this file, neighbouring calls under ${showTime(least)} share a box. ctrace report --serve has every call.` : "");

	return {
		meta: async () => data.meta,
		timeline: async () => ({ lanes, note }),
		figures: async (from, to) =>
			(from === 0 && to >= data.meta.length ? data.figures : figuresOfBoxes(lanes, from, to)),
	};
}
