/*
 * CPython 3.11 fires function__entry only on its tracing path, which it takes while the line
 * probe's semaphore is up. So it needs no setting, and a running interpreter can be attached to.
 * 3.12 to 3.14 fire none, but under a setting they call each function through a stub of its own.
 * 3.15 does both, if it was built with the probes.
 */
#include "tracer/runtime/runtime.h"

#include <limits.h>
#include <unistd.h>

#include "tracer/image/lookup.h"
#include "tracer/image/usdt.h"
#include "tracer/target/proc/memory.h"

#define RUNNER "_PyEval_EvalFrameDefault"
#define ENTRY_PROBE "usdt:python:function__entry"
#define LABEL_PREFIX "py::"

enum {
	/* After the object's header, its name and its two sizes. */
	TYPE_DEALLOC_AT = 6 * sizeof(uint64_t),
	QUALIFIED_NAME_AT = 128, /* in a code object */
	FIRST_WITH_STUBS = 0x030c0000,
	INLINES_INIT = 0x030d0000,
	FIRST_WITH_BOTH = 0x030f0000,
};

/* The start of a str. Its characters come after a few more words, by version and by kind. */
struct text_head {
	uint64_t object[2];
	uint64_t len;
	uint64_t hash;
	unsigned interned : 2;
	unsigned width : 3;
	unsigned is_compact : 1;
	unsigned is_ascii : 1;
};

static const struct setting settings[] = {
	{ "PYTHONPERFSUPPORT", "1", .writes_map = true,
	  .risk = "from 3.12 it has each Python call use the C stack, so very deep recursion can fail" },
	{ 0 },
};

/* Names belong to code objects. */
static uint64_t find_code_destructor(const struct image *image)
{
	uint64_t type = lookup_symbol(image, "PyCode_Type");

	return type ? image_pointer(image, type + TYPE_DEALLOC_AT) : 0;
}

static const struct runtime_probe probes[] = {
	{ RUNTIME_PROBE_ENTER, .usdt = ENTRY_PROBE },
	{ RUNTIME_PROBE_LEAVE, .usdt = "usdt:python:function__return" },
	{ RUNTIME_PROBE_SEMAPHORE, .usdt = "usdt:python:line" },
	{ RUNTIME_PROBE_NAMES_EXPIRE, .find = find_code_destructor },
	/* The probes give only a bare name, but they first ask this for the line. */
	{ RUNTIME_PROBE_SUBJECT, .symbol = "PyCode_Addr2Line",
	  .otherwise = "methods of one name in a file are counted together" },
	{ 0 },
};

static bool is_its_module(const struct image *image, const char *name G_GNUC_UNUSED)
{
	return lookup_symbol(image, RUNNER);
}

static bool has_probes(const struct image *image)
{
	g_autoptr(GArray) notes = usdt_read(image);

	for (guint i = 0; i < notes->len; i++)
		if (g_str_equal(g_array_index(notes, struct usdt, i).name, ENTRY_PROBE))
			return true;
	return false;
}

/* 0 before 3.11. */
static uint64_t read_version(const struct image *image)
{
	uint64_t at = lookup_symbol(image, "Py_Version"), version;

	return at && image_read(image, at, &version, sizeof(version)) ? version : 0;
}

static const char *find_gap(const struct image *image)
{
	return read_version(image) >> 16 == INLINES_INIT >> 16
		       ? "CPython 3.13 makes most calls of __init__ with no stub, so they are missing, and their time is their caller's"
		       : NULL;
}

static uint64_t find_runner(const struct image *image, bool is_sampled)
{
	uint64_t version = read_version(image);

	if (version < FIRST_WITH_STUBS ||
	    (version >= FIRST_WITH_BOTH && !is_sampled && has_probes(image)))
		return 0;
	return lookup_symbol(image, RUNNER);
}

static char *read_string(int memory, uint64_t addr)
{
	char text[PATH_MAX];
	ssize_t len = pread(memory, text, sizeof(text), (off_t)addr);

	return len > 0 ? g_strndup(text, len) : NULL;
}

/* Every package has an __init__.py, so its folder is kept. */
static char *module_of(const char *path)
{
	g_autofree char *folder = g_path_get_dirname(path);
	g_autofree char *package = g_path_get_basename(folder);

	return g_str_has_suffix(path, "/__init__.py") ? g_strconcat(package, "/__init__.py", NULL)
						      : g_path_get_basename(path);
}

static char *read_characters(int memory, uint64_t addr, const struct text_head *head)
{
	g_autofree uint8_t *bytes = g_malloc(head->len * head->width);
	GString *text = g_string_new(NULL);
	bool is_good = memory_read(memory, addr, bytes, head->len * head->width);

	for (uint64_t i = 0; is_good && i < head->len; i++) {
		gunichar character = 0;

		memcpy(&character, bytes + i * head->width, head->width);
		is_good = character && g_unichar_validate(character);
		g_string_append_unichar(text, is_good ? character : ' ');
	}
	return g_string_free(text, !is_good);
}

/* NULL unless the code object has a name that ends in the bare one, which proves its layout. */
static char *read_qualified_name(int memory, uint64_t code, const char *bare)
{
	static const uint8_t starts[][2] = { { 72, 48 }, { 56, 40 } }; /* in 3.11, and since */
	g_autofree char *tail = g_strconcat(".", bare, NULL);
	struct text_head head;
	uint64_t text;

	if (!memory_read(memory, code + QUALIFIED_NAME_AT, &text, sizeof(text)) ||
	    !memory_read(memory, text, &head, sizeof(head)) || !head.is_compact ||
	    head.len > PATH_MAX || head.width > sizeof(gunichar))
		return NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
		g_autofree char *name =
			read_characters(memory, text + starts[i][head.is_ascii], &head);

		if (name && g_str_has_suffix(name, tail))
			return g_steal_pointer(&name);
	}
	return NULL;
}

static bool read_name(int memory, const uint64_t *operands, uint64_t subject,
		      struct method_name *name)
{
	g_autofree char *path = read_string(memory, operands[0]);
	g_autofree char *bare = read_string(memory, operands[1]);

	if (!path || !bare)
		return false;
	*name = (struct method_name){ read_qualified_name(memory, subject, bare) ?: g_strdup(bare),
				      module_of(path), g_strdup(path) };
	return true;
}

/* py::NAME:PATH */
static enum body_kind parse_label(const char *label, struct method_name *name)
{
	const char *start =
		g_str_has_prefix(label, LABEL_PREFIX) ? label + strlen(LABEL_PREFIX) : "";
	const char *colon = strchr(start, ':');

	if (!colon)
		return BODY_NONE;
	*name = (struct method_name){ g_strndup(start, colon - start), module_of(colon + 1),
				      g_strdup(colon + 1) };
	return BODY_METHOD;
}

const struct runtime runtime_python = {
	.name = "python",
	.is_its_module = is_its_module,
	.shows_its_calls = true,
	.shows_modules = true,
	.has_bare_names = true,
	.settings = settings,
	.sample_settings = settings,
	.probes = probes,
	.name_operands = { 0, 1 },
	.name_operand_count = 2,
	.read_name = read_name,
	.find_runner = find_runner,
	.find_gap = find_gap,
	.no_runner = "Python's functions are in samples only from version 3.12",
	.no_map = "PYTHONPERFSUPPORT=1, or under -E or -I with -X perf",
	.map_argument = "perf",
	.label_prefix = LABEL_PREFIX,
	.parse_label = parse_label,
};
