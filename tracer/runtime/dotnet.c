/*
 * The CLR writes each method to its perf map before the thread that compiled it runs it. The map
 * has no IL offsets; those come from the EventPipe stream, which a thread of the runtime's writes
 * to a file.
 */
#include "tracer/runtime/runtime.h"

#include <unistd.h>

#include "disasm/decode/insn.h"
#include "tracer/image/lookup.h"
#include "tracer/runtime/nettrace.h"
#include "tracer/target/proc/growing.h"

enum {
	/* The runtime flushes its events ten times a second. */
	POLL_US = 5000,
	LONGEST_WAIT_US = 1000000,
	ALL_WAITS_US = 15000000,
};

#define KNOB(name) "DOTNET_" name, .older_variable = "COMPlus_" name
#define OWN_STREAM .unless = "DOTNET_EnableEventPipe"
#define NO_OFFSETS "stacks lack IL offsets"

static const struct setting settings[] = {
	{ KNOB("PerfMapEnabled"), .value = "3", .also_good = "1", .is_required = true },
	{ KNOB("EnableWriteXorExecute"), .value = "0", .is_required = true },
	{ KNOB("ReadyToRun"), .value = "0", .otherwise = "precompiled methods are not seen" },
	{ KNOB("JITMinOpts"), .value = "1", .otherwise = "inlined methods are not seen" },
	{ KNOB("TieredCompilation"), .value = "0" },
	{ KNOB("PerfMapJitDumpPath"), .value = SETTINGS_FOLDER, .unless = "DOTNET_PerfMapEnabled" },
	{ KNOB("EnableEventPipe"), .value = "1", .otherwise = NO_OFFSETS },
	{ KNOB("EventPipeConfig"), .value = "Microsoft-Windows-DotNETRuntime:0x20010:5", OWN_STREAM,
	  .otherwise = NO_OFFSETS },
	{ KNOB("EventPipeOutputStreaming"), .value = "1", OWN_STREAM, .otherwise = NO_OFFSETS },
	{ KNOB("EventPipeRundown"), .value = "0", OWN_STREAM },
	{ KNOB("EventPipeOutputPath"), .value = SETTINGS_FOLDER "/{pid}.nettrace", OWN_STREAM },
	{ 0 },
};

static const struct setting sample_settings[] = {
	{ KNOB("PerfMapEnabled"), .value = "3", .also_good = "1", .is_required = true },
	{ KNOB("ReadyToRun"), .value = "0", .otherwise = "precompiled methods may have no names" },
	{ KNOB("PerfMapJitDumpPath"), .value = SETTINGS_FOLDER, .unless = "DOTNET_PerfMapEnabled" },
	{ 0 },
};

/* getJit() takes the address of the compiler, whose first virtual method is compileMethod(). */
static uint64_t find_compiler(const struct image *image)
{
	struct insn insn = { .vaddr = lookup_symbol(image, "getJit") };
	uint64_t available;

	while (insn_falls_through(&insn) && !(insn.takes_address && insn.pc_relative)) {
		const uint8_t *bytes = code_bytes(image->code.texts, insn_end(&insn), &available);

		if (!bytes || !insn_decode(bytes, available, insn_end(&insn), &insn))
			return 0;
	}
	return insn.takes_address ? image_pointer(image, image_pointer(image, insn.target)) : 0;
}

#define COMPILER \
	.find = find_compiler, \
	.otherwise = "a call that comes just as its method is compiled may be missed"

static const struct runtime_probe probes[] = {
	{ RUNTIME_PROBE_COMPILING, COMPILER, .argument = 4 },
	{ RUNTIME_PROBE_COMPILED, COMPILER, .is_at_returns = true },
	{ 0 },
};

/* A single-file program has the runtime linked in. */
static bool is_its_module(const struct image *image, const char *name)
{
	static const char *const libraries[] = { "libcoreclr.so",
						 "libclrjit.so",
						 "libclrgc.so",
						 "libhostfxr.so",
						 "libhostpolicy.so",
						 "libcoreclrtraceptprovider.so",
						 NULL };

	return g_strv_contains(libraries, name) ||
	       (image->is_program && lookup_symbol(image, "DotNetRuntimeInfo"));
}

/* Copies a name without the bracketed arguments of its generic types. */
static void append_plain(GString *plain, const char *start, const char *end)
{
	for (int depth = 0; start < end; start++) {
		depth += *start == '[';
		if (!depth)
			g_string_append_c(plain, *start);
		depth -= *start == ']' && depth;
	}
}

/* RESULT [ASSEMBLY] TYPE::METHOD(PARAMETERS)[TIER]. Only the assembly has a space after it. */
static enum body_kind parse_label(const char *label, struct method_name *name)
{
	const char *colons = strstr(label, "::");
	const char *parameters = colons ? strchr(colons, '(') : NULL;
	const char *type = parameters ? g_strrstr_len(label, colons - label, "] ") : NULL;
	const char *assembly = type ? g_strrstr_len(label, type - label, "[") : NULL;

	if (!assembly)
		return BODY_NONE;
	GString *function = g_string_new(NULL);

	append_plain(function, type + 2, colons);
	g_string_append_c(function, '.');
	append_plain(function, colons + 2, parameters);
	*name = (struct method_name){ g_string_free(function, false),
				      .module = g_strndup(assembly + 1, type - assembly - 1) };
	if (g_str_has_prefix(colons, "::IL_STUB_") || g_str_has_suffix(label, "[PreJIT]"))
		return BODY_NONE;
	if (g_str_has_suffix(label, "OSR]"))
		return BODY_CONTINUATION;
	return g_str_has_prefix(type, "] dynamicClass::") ? BODY_PASSING : BODY_METHOD;
}

struct offsets {
	int fd;
	struct nettrace *stream;
	int64_t waited_us;
};

static void *offsets_new(int tid)
{
	struct offsets offsets = { growing_open_held(tid, "*.nettrace", NULL), nettrace_new(), 0 };

	return g_memdup2(&offsets, sizeof(offsets));
}

static void offsets_free(void *data)
{
	struct offsets *offsets = data;

	if (offsets->fd >= 0)
		close(offsets->fd);
	nettrace_free(offsets->stream);
	g_free(offsets);
}

static void feed(void *stream, const char *bytes, size_t size)
{
	nettrace_feed(stream, (const uint8_t *)bytes, size);
}

static bool find_offset(void *data, const struct perf_entry *body, uint64_t pc, uint32_t *offset)
{
	struct offsets *offsets = data;
	int64_t limit_us = MIN(offsets->waited_us + LONGEST_WAIT_US, ALL_WAITS_US);

	while (offsets->fd >= 0 && !nettrace_has_map(offsets->stream, body->addr, body->size)) {
		if (growing_read(offsets->fd, feed, offsets->stream))
			continue;
		if (offsets->waited_us >= limit_us)
			break;
		g_usleep(POLL_US);
		offsets->waited_us += POLL_US;
	}
	return nettrace_has_map(offsets->stream, body->addr, body->size) &&
	       nettrace_find_offset(offsets->stream, body->addr, pc - body->addr, offset);
}

const struct runtime runtime_dotnet = {
	.name = "dotnet",
	.is_its_module = is_its_module,
	.is_compiled = true,
	.settings = settings,
	.sample_settings = sample_settings,
	.probes = probes,
	.probe_module = "libclrjit.so",
	.parse_label = parse_label,
	.offsets_new = offsets_new,
	.find_offset = find_offset,
	.offsets_free = offsets_free,
};
