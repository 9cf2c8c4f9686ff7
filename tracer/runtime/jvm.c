/*
 * HotSpot fires a probe as each method starts and ends, however it ends. When an exception has
 * popped a frame, it goes straight on to look for a handler in the caller. It does that too for an
 * exception that it has just made itself, so making one is probed as well.
 */
#include "tracer/runtime/runtime.h"

#include "tracer/target/proc/memory.h"

enum {
	MAX_SYMBOL = UINT16_MAX
};

#define NO_UNWINDING "methods that an exception ends are shown as returning"
#define FALSE_UNWINDING "a method that returns just before an exception may be shown as unwound"

#define FLAG(value, other) \
	"JAVA_TOOL_OPTIONS", value, .opposite = (other), .other_lists = other_lists
#define ON(name) FLAG("-XX:+" name, "-XX:-" name)
#define OFF(name) FLAG("-XX:-" name, "-XX:+" name)

static const char *const other_lists[] = { "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS", NULL };

static const struct setting settings[] = {
	{ ON("DTraceMethodProbes"), .needs_text = "method__entry", .is_required = true },
	{ OFF("Inline"),
	  .otherwise = "an inlined method that an exception ends may close late, or as returning" },
	{ 0 },
};

static const struct setting sample_settings[] = {
	{ ON("UnlockDiagnosticVMOptions") },
	{ ON("DumpPerfMapAtExit"), .needs_text = "DumpPerfMapAtExit", .writes_map = true },
	{ ON("PreserveFramePointer"),
	  .otherwise = "stacks may skip compiled methods, or end at one" },
	{ 0 },
};

static const struct runtime_probe probes[] = {
	{ RUNTIME_PROBE_ENTER, .usdt = "usdt:hotspot:method__entry" },
	{ RUNTIME_PROBE_LEAVE, .usdt = "usdt:hotspot:method__return" },
	{ RUNTIME_PROBE_NAMES_EXPIRE, .usdt = "usdt:hotspot:class__unloaded" },
	{ RUNTIME_PROBE_UNWOUND,
	  .symbol = "_ZN13SharedRuntime36exception_handler_for_return_addressEP10JavaThreadPh",
	  .otherwise = NO_UNWINDING },
	{ RUNTIME_PROBE_UNWOUND,
	  .symbol = "_ZN13SharedRuntime40raw_exception_handler_for_return_addressEP10JavaThreadPh",
	  .otherwise = NO_UNWINDING },
	{ RUNTIME_PROBE_RETURNED,
	  .symbol = "_ZN9JavaCalls11call_helperEP9JavaValueRK12methodHandleP17JavaCallArguments"
		    "P10JavaThread",
	  .is_at_returns = true, .otherwise = FALSE_UNWINDING },
	{ RUNTIME_PROBE_RETURNED,
	  .symbol =
		  "_ZN10Exceptions30throw_stack_overflow_exceptionEP10JavaThreadPKciRK12methodHandle",
	  .otherwise = FALSE_UNWINDING },
	{ 0 },
};

static bool is_its_module(const struct image *image G_GNUC_UNUSED, const char *name)
{
	return g_str_equal(name, "libjvm.so");
}

static char *read_symbol(int memory, uint64_t addr, uint64_t len)
{
	g_autofree char *text = len <= MAX_SYMBOL ? g_malloc0(len + 1) : NULL;

	return text && memory_read(memory, addr, text, len) ? g_steal_pointer(&text) : NULL;
}

static bool read_name(int memory, const uint64_t *operands, uint64_t subject G_GNUC_UNUSED,
		      struct method_name *name)
{
	g_autofree char *class = read_symbol(memory, operands[0], operands[2]);
	g_autofree char *method = read_symbol(memory, operands[1], operands[3]);

	if (!class || !method)
		return false;
	/* The name of a lambda's class ends in an address, which differs from run to run. */
	char *address = strstr(class, "+0x");

	if (address)
		*address = '\0';
	*name = (struct method_name){ g_strjoin(".", g_strdelimit(class, "/", '.'), method, NULL),
				      .module = g_strdup("jvm") };
	return true;
}

/* RESULT CLASS.METHOD(PARAMETERS). Stubs and the interpreter have plain labels. */
static enum body_kind parse_label(const char *label, struct method_name *name)
{
	const char *parameters = strchr(label, '('), *start = strchr(label, ' ');
	bool is_method = start && parameters > start && memchr(start, '.', parameters - start);

	*name = (struct method_name){ is_method ? g_strndup(start + 1, parameters - start - 1)
						: g_strdup(label),
				      .module = g_strdup("jvm") };
	return is_method ? BODY_METHOD : BODY_NONE;
}

const struct runtime runtime_jvm = {
	.name = "jvm",
	.is_its_module = is_its_module,
	.announces_unwinding = true,
	.settings = settings,
	.sample_settings = sample_settings,
	.probes = probes,
	/* They are the thread, and then the address and length of class, method and signature. */
	.name_operands = { 1, 3, 2, 4 },
	.name_operand_count = 4,
	.read_name = read_name,
	.map_argument = "+DumpPerfMapAtExit",
	.parse_label = parse_label,
};
