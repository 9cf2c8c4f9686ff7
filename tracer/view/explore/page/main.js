// Asks the source for what is in view, and ties the parts together.

const packedData = JSON.parse(byId("data").textContent ?? "");
const source = packedData ? packedSource(packedData) : servedSource;
/** @type {Figures} */
let figures = { rows: [], edges: [], paths: [] };
let wholeFigures = figures;

/** @param {unknown} error */
function fail(error) {
	byId("about").textContent = `The trace cannot be read: ${error}`;
}

/**
 * Runs `load` for the latest range, never twice at once, and again while it returns true.
 * @param {string} id An element that is marked busy meanwhile.
 * @param {number} delayMs
 * @param {(from: number, to: number) => Promise<boolean | undefined>} load
 */
function follower(id, delayMs, load) {
	let loaded = "";
	const wanted = () => `${state.from} ${state.to} ${state.fn} ${state.call} ${timelineWidth()}`;

	async function follow() {
		for (let delay = loaded ? delayMs : 0; loaded !== wanted();) {
			await new Promise((resolve) => setTimeout(resolve, delay));
			const range = wanted();
			const isUnfinished = await load(state.from, state.to);

			loaded = isUnfinished ? "" : range;
			delay = isUnfinished ? 400 : delayMs;
		}
		byId(id).ariaBusy = "false";
	}

	return () => {
		if (loaded === wanted() || byId(id).ariaBusy === "true")
			return;
		byId(id).ariaBusy = "true";
		follow().catch(fail);
	};
}

function drawPanels() {
	drawTable(figures);
	drawSlowest(figures);
	drawFlame(figures);
	drawFunction(figures);
	drawCall(findCall(figures, wholeFigures));
}

function drawAbout() {
	const { stats } = meta;
	const calls = wholeFigures.rows.reduce((sum, row) => sum + row.calls, 0);
	const about = byId("about");

	about.title = about.textContent = [
		meta.startMs && new Date(meta.startMs).toLocaleString("en-GB"),
		showTime(meta.length),
		calls && `${wholeFigures.isEstimate ? "about " : ""}${showCount(calls)} calls`,
		stats.slowdown && `slowed about ${stats.slowdown.toFixed(1)}×`,
		stats.lost && `${showCount(stats.lost)} calls lost`,
		...stats.omissions,
	].filter(Boolean).join(" · ");
}

/** Brings the lane of a call that was chosen elsewhere into view. */
function revealCall() {
	const call = findCall();
	const place = placeLanes().find(({ lane }) => lane === call?.lane);
	const lanes = byId("lanes");

	if (!call || !place)
		return;
	const y = place.top + ROW * place.lane.rows.findIndex((row) => row.some(
		(box) => box.start === call.box.start && box.id === call.box.id));

	if (y < lanes.scrollTop || y + ROW > lanes.scrollTop + lanes.clientHeight)
		lanes.scrollTop = y - lanes.clientHeight / 3;
}

const followTimeline = follower("timeline", 0, async (from, to) => {
	timeline = await source.timeline(from, to, Math.min(timelineWidth(), 8192) || 1);
	await loadChosenText();
	drawTimeline();
	revealCall();
	drawCall(findCall(figures, wholeFigures));
	return false;
});

const followFigures = follower("functions", 120, async (from, to) => {
	figures = await source.figures(from, to);
	drawPanels();
	return figures.isEstimate;
});

/** The header and the heap are of the whole trace, wherever the view is. */
async function loadWhole() {
	wholeFigures = await source.figures(0, Math.max(meta.length, 1));
	heapCurve = wholeFigures.heap ?? [];
	drawAbout();
	drawTimeline();
	if (wholeFigures.isEstimate)
		setTimeout(() => loadWhole().catch(fail), 1000);
}

function isDark() {
	return state.theme ? state.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
}

let drawnChoice = "";

function refresh() {
	const choice = JSON.stringify({ ...state, from: flameRoot, to: 0 });

	document.documentElement.dataset.theme = isDark() ? "dark" : "light";
	/** @type {HTMLInputElement} */ (byId("search")).value = state.search;
	drawTimeline();
	if (choice !== drawnChoice)
		drawPanels();
	drawnChoice = choice;
	followTimeline();
	followFigures();
}

/** @type {Record<string, () => void>} */
const KEYS = {
	w: () => zoom(0.7),
	s: () => zoom(1 / 0.7),
	a: () => pan(-0.15),
	d: () => pan(0.15),
	f() {
		const box = findCall(figures, wholeFigures)?.box;

		if (box)
			goToCall(box.id, box.start, box.end - box.start);
	},
	0: () => change(clampRange(0, meta.length)),
	"/": () => byId("search").focus(),
	escape: () => change({ fn: -1, call: -1, search: "" }),
};

/** @param {KeyboardEvent} event */
function onKey(event) {
	const action = KEYS[event.key.toLowerCase()];

	if (event.target === byId("search")) {
		if (event.key === "Enter" || event.key === "Escape")
			byId("search").blur();
	} else if (action && !event.ctrlKey && !event.metaKey && !event.altKey) {
		event.preventDefault();
		action();
	}
}

async function main() {
	meta = await source.meta();
	onChange.push(refresh);
	startTimeline();
	byId("search").oninput = () => change({ search: /** @type {HTMLInputElement} */ (byId("search")).value });
	byId("whole").onclick = KEYS[0];
	byId("theme").onclick = () => change({ theme: isDark() ? "light" : "dark" });
	addEventListener("keydown", onKey);
	addEventListener("resize", refresh);
	addEventListener("hashchange", readState);
	drawAbout();
	readState();
	await loadWhole();
}

main().catch(fail);
