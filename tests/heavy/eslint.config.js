"use strict";

const js = require("@eslint/js");
const globals = require("globals");

module.exports = [
	js.configs.recommended,
	{
		// A page's scripts share one scope, so only the type checker can tell what is undefined.
		files: ["tracer/**/*.js"],
		languageOptions: { sourceType: "script" },
		rules: { "no-undef": "off", "no-unused-vars": ["error", { vars: "local" }], eqeqeq: "error" },
	},
	{
		files: ["tests/**/*.js"],
		languageOptions: { sourceType: "commonjs", globals: { ...globals.node, ...globals.browser } },
	},
];
