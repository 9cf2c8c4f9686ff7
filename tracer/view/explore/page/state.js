// What is being looked at. All of it is kept in the address, so that a link gives the same view.

const state = {
	from: 0,
	to: 0,
	/** The chosen function, and the start of its chosen call; or -1. */
	fn: -1,
	call: -1,
	search: "",
	sort: "cpu",
	theme: "",
};

/** @type {(() => void)[]} */
const onChange = [];
let savingTimer = 0;

function readState() {
	const saved = new URLSearchParams(location.hash.slice(1));
	const number = (/** @type {string} */ key, /** @type {number} */ otherwise) =>
		(saved.has(key) && Number.isFinite(Number(saved.get(key))) ? Number(saved.get(key)) : otherwise);

	change({
		...clampRange(number("from", 0), number("to", meta.length)),
		fn: number("fn", -1),
		call: number("call", -1),
		search: saved.get("search") ?? "",
		sort: saved.get("sort") ?? "cpu",
		theme: saved.get("theme") ?? "",
	});
}

function addressOfState() {
	const given = Object.entries(state).filter(([, value]) => value !== "" && value !== -1);

	return `#${new URLSearchParams(given.map(([key, value]) => [key, `${value}`]))}`;
}

/** @param {Partial<typeof state>} changes */
function change(changes) {
	Object.assign(state, changes);
	// Browsers limit how often a page may replace its address.
	clearTimeout(savingTimer);
	savingTimer = setTimeout(() => history.replaceState(null, "", addressOfState()), 100);
	for (const listener of onChange)
		listener();
}

/**
 * @param {number} from
 * @param {number} to
 */
function clampRange(from, to) {
	const length = Math.round(Math.min(Math.max(to - from, 20), Math.max(meta.length, 1)));
	const start = Math.round(Math.max(0, Math.min(from, meta.length - length)));

	return { from: start, to: start + length };
}

/**
 * @param {number} id
 * @param {number} start
 * @param {number} length
 */
function goToCall(id, start, length) {
	const margin = length / 4 + 10;

	change({ ...clampRange(start - margin, start + length + margin), fn: id, call: start });
}

/** @param {number} id */
function isSought(id) {
	const [short, module, full] = meta.functions[id] ?? ["", "", ""];

	return `${short} ${full ?? ""} ${module}`.toLowerCase().includes(state.search.toLowerCase());
}
