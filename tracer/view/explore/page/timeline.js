// Draws the lanes and the ruler, and takes the mouse.

const ROW = 17;
const LANE_TITLE = 20;

/** @type {Timeline} */
let timeline = { lanes: [], note: "" };
/** @type {[number, number][]} */
let heapCurve = [];
/** @type {{x: number, from: number, to: number, selects: boolean, lastX: number}?} */
let drag = null;
let pointerShare = 0.5;

/**
 * Sizes a canvas for the screen's pixels, and clears it.
 * @param {string} id
 * @param {number} [height]
 */
function penOf(id, height) {
	const canvas = /** @type {HTMLCanvasElement} */ (byId(id));
	const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

	if (height)
		canvas.style.height = `${height}px`;
	canvas.width = canvas.clientWidth * devicePixelRatio;
	canvas.height = canvas.clientHeight * devicePixelRatio;
	pen.scale(devicePixelRatio, devicePixelRatio);
	pen.font = "11px system-ui, sans-serif";
	pen.textBaseline = "middle";
	return pen;
}

/** @param {string} name */
function themed(name) {
	return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

function timelineWidth() {
	return byId("canvas").clientWidth;
}

/** @param {number} x */
function timeAt(x) {
	return state.from + (x / timelineWidth()) * (state.to - state.from);
}

/** @returns {(time: number) => number} */
function scaleOfTime() {
	const width = timelineWidth();

	return (time) => Math.max(-10, Math.min(width + 10, ((time - state.from) * width) / (state.to - state.from)));
}

function drawRuler() {
	const pen = penOf("ruler", heapCurve.length ? 62 : 22);
	const xOf = scaleOfTime();
	const rough = ((state.to - state.from) * 130) / timelineWidth();
	const power = 10 ** Math.floor(Math.log10(Math.max(rough, 1)));
	const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
	const [size, unit] = meta.length >= 1e9 ? [1e9, "s"] : [1e6, "ms"];
	const digits = Math.max(0, Math.ceil(Math.log10(size / step)));

	pen.fillStyle = themed("faint");
	for (let time = Math.ceil(state.from / step) * step; time <= state.to; time += step) {
		pen.fillRect(Math.round(xOf(time)), 4, 1, 16);
		pen.fillText(`${(time / size).toFixed(digits)} ${unit}`, xOf(time) + 5, 12);
	}
	const peak = Math.max(1, ...heapCurve.map(([, bytes]) => bytes));

	pen.fillText(`heap, up to ${showBytes(peak)}`, 8, 32);
	pen.fillStyle = themed("wash");
	heapCurve.forEach(([time, bytes], i) => pen.fillRect(
		xOf(time), 62, xOf(heapCurve[i + 1]?.[0] ?? meta.length) - xOf(time), (-38 * bytes) / peak));
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Box[]} row
 * @param {number} y
 */
function drawRow(pen, row, y) {
	const [xOf, ink, lightness] = [scaleOfTime(), themed("ink"), themed("lightness")];

	for (let i = firstEnding(row, state.from), drawn = -9; i < row.length && row[i].start <= state.to; i++) {
		const box = row[i];
		const x = xOf(box.start);
		const width = Math.max(xOf(box.end) - x, 1);

		if (x + width < drawn + 0.7)
			continue;
		drawn = x + width;
		pen.globalAlpha = (box.calls ? 1 : 0.55) * (isSought(box.id) ? 1 : 0.2);
		pen.fillStyle = colourOf(box.id, lightness);
		pen.fillRect(x, y, width > 3 && box.calls ? width - 0.7 : width + 0.3, ROW - 1);
		pen.fillStyle = ink;
		pen.fillRect(x, y + ROW - 3, (width * box.waited) / (box.duration || 1), 2);
		const room = Math.floor((drawn - Math.max(x, 0) - 6) / 6.2);
		const label = nameOf(box.id) + (box.calls > 1 ? ` × ${showCount(box.calls)}` : box.text.split("\n")[0]);

		if (room > 2)
			pen.fillText(label.length > room ? `${label.slice(0, room - 1)}…` : label, Math.max(x, 0) + 4, y + ROW / 2);
		pen.strokeStyle = ink;
		if (box.id === state.fn && box.start === state.call)
			pen.strokeRect(x + 0.5, y + 0.5, width - 1, ROW - 2);
	}
	pen.globalAlpha = 1;
}

/** Each lane that has something in view, with where it starts and how many rows it needs. */
function placeLanes() {
	let bottom = 0;

	return timeline.lanes.flatMap((lane) => {
		const inView = (/** @type {Box[]} */ row) => row[firstEnding(row, state.from)]?.start <= state.to;
		const depth = lane.rows.findLastIndex(inView) + 1;
		const top = bottom + LANE_TITLE;

		bottom = depth ? top + depth * ROW + 4 : bottom;
		return depth ? [{ lane, top, depth, bottom }] : [];
	});
}

function drawTimeline() {
	const placed = placeLanes();
	const { scrollTop, clientHeight } = byId("lanes");

	byId("height").style.height = `${Math.max(0, (placed.at(-1)?.bottom ?? 0) - clientHeight)}px`;
	byId("timeline-note").textContent = timeline.note;
	drawRuler();
	const pen = penOf("canvas");

	for (const { lane, top, depth, bottom } of placed) {
		if (bottom < scrollTop || top - LANE_TITLE > scrollTop + clientHeight)
			continue;
		pen.fillStyle = themed("line");
		pen.fillRect(0, top - LANE_TITLE - scrollTop, timelineWidth(), 1);
		pen.fillStyle = themed("faint");
		pen.fillText(lane.name, 8, top - LANE_TITLE / 2 + 1 - scrollTop);
		lane.rows.slice(0, depth).forEach((row, i) => drawRow(pen, row, top + i * ROW - scrollTop));
	}
	pen.fillStyle = themed("wash");
	if (drag?.selects)
		pen.fillRect(drag.x, 0, drag.lastX - drag.x, clientHeight);
}

/** @param {MouseEvent} event */
function boxAt(event) {
	const y = event.offsetY + byId("lanes").scrollTop;
	const place = placeLanes().find(({ top, bottom }) => y >= top && y < bottom);
	const row = place?.lane.rows[Math.floor((y - place.top) / ROW)] ?? [];
	const box = row[firstEnding(row, timeAt(event.offsetX - 1))];

	return box?.start <= timeAt(event.offsetX + 1) ? box : null;
}

/** @param {Box} box */
function describeBox(box) {
	const waited = box.waited ? `, ${showTime(box.waited)} of it waiting` : "";

	if (!box.calls)
		return `${nameOf(box.id)}\nwas running at one moment here`;
	return `${nameOf(box.id)}${box.text.trimEnd()}\n${box.calls > 1 ? `${showCount(box.calls)} calls, ` : ""}${showTime(box.duration)}${waited}`;
}

/** @param {number} factor About the pointer. */
function zoom(factor) {
	const pivot = state.from + pointerShare * (state.to - state.from);

	change(clampRange(pivot - (pivot - state.from) * factor, pivot + (state.to - pivot) * factor));
}

/** @param {number} share Of the width. */
function pan(share) {
	const distance = share * (state.to - state.from);

	change(clampRange(state.from + distance, state.to + distance));
}

/** @param {PointerEvent} event */
function onPointerMove(event) {
	const box = drag ? null : boxAt(event);

	pointerShare = event.offsetX / timelineWidth();
	showTip(event, box ? describeBox(box) : "");
	if (!drag)
		return;
	const distance = ((drag.x - event.offsetX) / timelineWidth()) * (drag.to - drag.from);

	drag.lastX = event.offsetX;
	if (drag.selects)
		drawTimeline();
	else if (Math.abs(drag.x - event.offsetX) > 2)
		change(clampRange(drag.from + distance, drag.to + distance));
}

/** @param {PointerEvent} event */
function onPointerUp(event) {
	const [began, box] = [drag, boxAt(event)];

	drag = null;
	if (began && Math.abs(began.x - event.offsetX) <= 2)
		change({ fn: box?.id ?? -1, call: box?.calls === 1 ? box.start : -1 });
	else if (began?.selects)
		change(clampRange(timeAt(Math.min(began.x, event.offsetX)), timeAt(Math.max(began.x, event.offsetX))));
}

function startTimeline() {
	const canvas = byId("canvas");

	canvas.onpointerdown = (event) => {
		drag = { x: event.offsetX, lastX: event.offsetX, from: state.from, to: state.to, selects: event.shiftKey };
		canvas.setPointerCapture(event.pointerId);
	};
	canvas.onpointermove = onPointerMove;
	canvas.onpointerup = onPointerUp;
	canvas.onpointerleave = (event) => showTip(event, "");
	canvas.ondblclick = (event) => {
		const box = boxAt(event);

		if (box)
			goToCall(box.id, box.start, box.end - box.start);
	};
	canvas.addEventListener("wheel", (event) => {
		if (!event.ctrlKey && !event.metaKey && Math.abs(event.deltaX) <= Math.abs(event.deltaY))
			return;
		event.preventDefault();
		if (event.ctrlKey || event.metaKey)
			zoom(1.004 ** event.deltaY);
		else
			pan(event.deltaX / timelineWidth());
	}, { passive: false });
	byId("lanes").onscroll = drawTimeline;
}
