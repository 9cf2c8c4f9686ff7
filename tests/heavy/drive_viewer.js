// Usage: drive_viewer.js CHROMIUM ADDRESS [ACTION ARGUMENT]...
// Uses the viewer with the mouse and keys. Prints what it shows at first and after each action.
"use strict";
/* global timeline, heapCurve, wholeFigures, addressOfState */

const { chromium } = require("playwright-core");

/** @returns {object} What a user sees. It runs in the page. */
function observe() {
	const textOf = (selector) => document.querySelector(selector)?.textContent ?? "";
	const linesOf = (selector) => [...document.querySelectorAll(`${selector} tbody tr`)].map(
		(line) => [...line.cells].map((cell) => cell.firstChild.textContent));

	return {
		address: location.href,
		about: textOf("#about"),
		table: linesOf("#table"),
		slowest: linesOf("#slowest"),
		edges: linesOf("#function"),
		flame: [...document.querySelectorAll("#flame div")].map((frame) => frame.textContent),
		call: textOf("#call h2"),
		values: textOf("#call .values"),
		chosen: textOf("#function h2"),
		place: textOf("#function .note"),
		note: textOf("#timeline-note"),
		theme: document.documentElement.dataset.theme,
		// These two are the page's own, since a canvas cannot be read as text.
		lanes: timeline.lanes.map((lane) => lane.name),
		heap: heapCurve,
	};
}

/** @param {import("playwright-core").Page} page Waits for the exact figures, and the address. */
function settle(page) {
	return page.waitForFunction(() => ["timeline", "functions"].every(
		(id) => document.getElementById(id).ariaBusy === "false") &&
		/ calls/.test(document.getElementById("about").textContent) &&
		!wholeFigures.isEstimate && location.hash === addressOfState(), null, { timeout: 120000 });
}

const ACTIONS = {
	click: (page, selector) => page.click(selector),
	choose: (page, name) => page.click(`#table tr[title="${name}"]`),
	press: (page, key) => page.keyboard.press(key),
	type: (page, text) => page.keyboard.type(text),
	reload: (page) => page.reload(),
	screenshot: (page, path) => page.screenshot({ path }),
};

/**
 * @param {string} executablePath
 * @param {string} address
 * @param {...string} steps
 */
async function main(executablePath, address, ...steps) {
	const browser = await chromium.launch({ executablePath, args: ["--disable-gpu"] });
	const home = address.split("#")[0];
	const problems = [];

	try {
		const page = await browser.newPage({ viewport: { width: 1440, height: 810 } });

		page.on("pageerror", (error) => problems.push(error.message));
		page.on("console", (message) => problems.push(message.text()));
		page.on("request", (request) => request.url().startsWith(home) || problems.push(request.url()));
		await page.goto(address);
		await settle(page);
		const states = [await page.evaluate(observe)];

		for (let i = 0; i < steps.length; i += 2) {
			await ACTIONS[steps[i]](page, steps[i + 1]);
			await settle(page);
			states.push(await page.evaluate(observe));
		}
		console.log(JSON.stringify({ states, problems }));
	} finally {
		await browser.close();
	}
}

main(...process.argv.slice(2));
