// The flame graph, with its roots at the top.

/** The ids along the path that fills its width. A double click sets it. */
let flameRoot = "";

/** @param {Figures} figures */
function drawFlame(figures) {
	/** @type {Map<number, Path[]>} */
	const callees = new Map();
	/** @type {HTMLElement[]} */
	const frames = [];

	for (const path of figures.paths)
		callees.set(path[1], [...(callees.get(path[1]) ?? []), path]);
	const whole = (callees.get(-1) ?? []).reduce((sum, path) => sum + path[3], 0);

	/**
	 * @param {number} number
	 * @param {{left: number, width: number, total: number, depth: number, trail: string}} outer
	 */
	function place(number, outer) {
		let { left } = outer;

		for (const [own, , id, total] of (callees.get(number) ?? []).sort((a, b) => b[3] - a[3])) {
			const trail = `${outer.trail}${id};`;
			const isAbove = outer.trail.length < flameRoot.length;
			const width = isAbove ? 100 : (outer.width * total) / outer.total;

			if (!(width > 0.15) || (isAbove && !flameRoot.startsWith(trail)))
				continue;
			const frame = element("div", isSought(id) ? "" : "dim", nameOf(id));

			frame.style.cssText = `left: ${left}%; width: ${width}%; top: ${outer.depth * 18}px; background: ${colourOf(id, "var(--lightness)")}`;
			frame.onclick = (event) => {
				if (event.detail > 1)
					flameRoot = flameRoot === trail ? "" : trail;
				change({ fn: id, call: -1 });
			};
			giveTip(frame, `${nameOf(id)}\n${showTime(total)}, ${((100 * total) / whole).toFixed(1)}%`);
			frames.push(frame);
			place(own, { left, width, total, depth: outer.depth + 1, trail });
			left += width;
		}
	}

	place(-1, { left: 0, width: 100, total: whole, depth: 0, trail: "" });
	byId("flame").replaceChildren(...frames);
	if (!frames.length && flameRoot) {
		flameRoot = "";
		drawFlame(figures);
	}
}
