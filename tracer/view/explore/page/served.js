// The source of a page that has a server behind it.

/**
 * @param {PackedTimeline} packed
 * @returns {Lane[]} In the order of their processes and ids.
 */
function unpackLanes(packed) {
	const unpackRow = (/** @type {PackedBox[]} */ row) => {
		let start = 0;

		return row.map(([later, length, idPlusOne, calls, duration, waited, text]) => {
			start += later;
			return { start, end: start + length, id: idPlusOne - 1, calls, duration, waited, text: text ?? "" };
		});
	};

	return packed.lanes
		.map(({ key, name, rows }) => ({ key, name, rows: rows.map(unpackRow) }))
		.sort((a, b) => a.key.localeCompare(b.key, "en", { numeric: true }));
}

/** @param {PackedTimeline} packed */
function noteOfLanes(packed) {
	return packed.moreLanes ? `${showCount(packed.moreLanes)} less busy lanes are left out. ` : "";
}

/** @param {string} path */
async function fetchJson(path) {
	const response = await fetch(path);

	if (!response.ok)
		throw new Error(`the server answered ${response.status}`);
	return response.json();
}

/** @type {Source} */
const servedSource = {
	meta: () => fetchJson("meta"),
	async timeline(from, to, width) {
		/** @type {PackedTimeline} */
		const packed = await fetchJson(`timeline?from=${from}&to=${to}&width=${width}`);

		return {
			lanes: unpackLanes(packed),
			note: noteOfLanes(packed) + (packed.isDamaged ? "The file is damaged here. " : "") +
				(packed.isSketch ? "Pale boxes are glimpses of what was running. Zoom in for every call." : ""),
		};
	},
	figures: (from, to) => fetchJson(`figures?from=${from}&to=${to}`),
};
