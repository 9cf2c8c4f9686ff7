// Usage: drive_flame.js CHROMIUM SVG [ACTION ARGUMENT]...
// Uses a flame graph with the mouse and keys. Prints what it shows at first and after each action.
"use strict";

const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

/** @returns {object} What a user sees. It runs in the page. */
function observe() {
	const full = document.getElementById("frames").width.baseVal.value;
	const shown = [...document.querySelectorAll(".frame")].filter(
		(frame) => getComputedStyle(frame).display !== "none");
	const nameOf = (frame) => frame.querySelector("text").textContent;

	return {
		widths: Object.fromEntries(
			shown.map((frame) => [nameOf(frame), frame.width.baseVal.value / full])),
		marked: shown.filter((frame) => frame.classList.contains("match")).map(nameOf),
		details: document.getElementById("details").textContent,
		matched: document.getElementById("matched").textContent,
	};
}

/**
 * @param {import("playwright-core").Page} page
 * @param {string} name
 * @returns {Promise<[number, number]>} The middle of the first frame of that name.
 */
function middleOf(page, name) {
	return page.evaluate((wanted) => {
		const label = [...document.querySelectorAll(".frame text")].find(
			(text) => text.textContent === wanted);
		const box = label.previousElementSibling.getBoundingClientRect();

		return [box.x + box.width / 2, box.y + box.height / 2];
	}, name);
}

const ACTIONS = {
	hover: async (page, name) => page.mouse.move(...(await middleOf(page, name))),
	zoom: async (page, name) => page.mouse.click(...(await middleOf(page, name))),
	click: (page, selector) => page.click(selector),
	press: (page, key) => page.keyboard.press(key),
	type: (page, text) => page.keyboard.type(text),
	screenshot: (page, path) => page.screenshot({ path }),
};

/**
 * @param {string} executablePath
 * @param {string} file
 * @param {...string} steps
 */
async function main(executablePath, file, ...steps) {
	const browser = await chromium.launch({ executablePath, args: ["--disable-gpu"] });
	const url = pathToFileURL(file).href;
	const problems = [];

	try {
		const page = await browser.newPage({ offline: true });

		page.on("pageerror", (error) => problems.push(error.message));
		page.on("console", (message) => problems.push(message.text()));
		page.on("request", (request) => request.url() === url || problems.push(request.url()));
		await page.goto(url);
		const states = [await page.evaluate(observe)];

		for (let i = 0; i < steps.length; i += 2) {
			await ACTIONS[steps[i]](page, steps[i + 1]);
			states.push(await page.evaluate(observe));
		}
		console.log(JSON.stringify({ states, problems }));
	} finally {
		await browser.close();
	}
}

main(...process.argv.slice(2));
