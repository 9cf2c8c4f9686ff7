// Numbers, names and elements. Whatever comes from the trace is only ever set as text.

/** @type {Meta} */
let meta;

/** @param {string} id */
function byId(id) {
	return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(string | Node)} children
 */
function element(tag, className, ...children) {
	const made = document.createElement(tag);

	made.className = className;
	made.append(...children);
	return made;
}

/**
 * @param {number} number
 * @param {number} step
 * @param {string[]} units
 */
function inUnits(number, step, units) {
	let unit = 0;

	for (; number >= 999.5 && unit < units.length - 1; unit++)
		number /= step;
	return `${unit && number < 100 ? number.toPrecision(3) : Math.round(number)} ${units[unit]}`;
}

/** @param {number} ns */
function showTime(ns) {
	return inUnits(ns, 1000, ["ns", "µs", "ms", "s"]);
}

/** @param {number} bytes */
function showBytes(bytes) {
	return inUnits(bytes, 1024, ["B", "KiB", "MiB", "GiB"]);
}

/** @param {number} count */
function showCount(count) {
	return count.toLocaleString("en-US");
}

/** @param {number} id */
function nameOf(id) {
	return meta.functions[id]?.[0] ?? "short calls";
}

/**
 * System calls are red, and any other function has a hue of its own.
 * @param {number} id
 * @param {string} lightness
 */
function colourOf(id, lightness) {
	const named = meta.functions[id];

	if (!named)
		return `hsl(220 12% ${lightness})`;
	const hash = [...named[0]].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 9973, 0);

	return `hsl(${named[1] === "kernel" ? 4 : 28 + (hash * 47) % 280} 58% ${lightness})`;
}

/**
 * @param {MouseEvent} event
 * @param {string} text Hides it if empty.
 */
function showTip(event, text) {
	const tip = byId("tip");

	tip.hidden = !text;
	tip.textContent = text;
	tip.style.left = `${Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 8)}px`;
	tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 8)}px`;
}

/**
 * @param {HTMLElement} target
 * @param {string} text
 */
function giveTip(target, text) {
	target.onmousemove = (event) => showTip(event, text);
	target.onmouseleave = (event) => showTip(event, "");
}
