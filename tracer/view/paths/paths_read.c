/* Reads a paths file, as people save it. */
#include "tracer/view/paths/paths.h"

#include <inttypes.h>
#include <string.h>

#include "tracer/base/error.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
	MAX_LINE = 16 << 20,
};

struct reader {
	struct work *work;
	GHashTable *described; /* the set of functions that have had their line */
	uint64_t version; /* 0 until the header has been met */
	bool has_end;
	uint64_t is_whole;
};

/* A line's words of the form key=value. Each goes in its number or its text; the rest are skipped.
 */
struct key {
	const char *name;
	uint64_t *number;
	const char **text;
};

/* False at the end of the file, or with an error. */
static bool read_line(FILE *file, GString *line, GError **error)
{
	int byte;

	g_string_truncate(line, 0);
	while ((byte = getc_unlocked(file)) != EOF && byte != '\n' && byte != '\r') {
		if (!byte)
			return error_set(error, "it holds a NUL, so it is not UTF-8 text");
		if (line->len == MAX_LINE)
			return error_set(error, "it is longer than the limit of 16 MiB");
		g_string_append_c(line, (char)byte);
	}
	int next = byte == '\r' ? getc_unlocked(file) : '\n';

	if (next != '\n')
		ungetc(next, file);
	return ferror(file) ? error_set_errno(error, "cannot read it") : byte != EOF || line->len;
}

static bool parse_number(const char *text, uint64_t *number, GError **error)
{
	return g_ascii_string_to_unsigned(text, 10, 0, INT64_MAX, number, NULL) ||
	       error_set(error, "'%.40s' is not a count", text);
}

static char *last_word(char *line)
{
	char *word = line + strlen(line);

	while (word > line && !g_ascii_isspace(word[-1]))
		word--;
	return word;
}

static bool parse_value(struct work *work, const struct key *key, const char *value, GError **error)
{
	if (key->number)
		return parse_number(value, key->number, error);
	g_autofree char *text = g_uri_unescape_string(value, NULL);

	*key->text = work_keep(work, text);
	return text || error_set(error, "the value '%.40s' has a stray %%", value);
}

/* Cuts the keys off the end of a line, and then the count that comes before them. */
static bool parse_end_of(struct work *work, char *line, const struct key *keys, uint64_t *count,
			 GError **error)
{
	for (char *word;; *word = '\0', g_strchomp(line)) {
		word = last_word(line);
		size_t len = strspn(word, "abcdefghijklmnopqrstuvwxyz_");

		if (!len || word[len] != '=' || word == line) {
			bool is_count = parse_number(word, count, error);

			*word = '\0';
			return is_count;
		}
		word[len] = '\0';
		for (const struct key *key = keys; key->name; key++)
			if (g_str_equal(key->name, word) &&
			    !parse_value(work, key, word + len + 1, error))
				return false;
	}
}

static bool parse_end(struct reader *reader, char *line, GError **error)
{
	static const char *const names[] = { PATHS_COUNTED };
	struct work *work = reader->work;
	const char *counted = "", *compilers = "";
	uint64_t threaded = 0;
	const struct key keys[] = { { "partial", .number = &work->stats.partial },
				    { "missed_loops", .number = &work->stats.missed_loops },
				    { "status", .number = &work->status },
				    { "threaded", .number = &threaded },
				    { "whole", .number = &reader->is_whole },
				    { "counted", .text = &counted },
				    { "compilers", .text = &compilers },
				    { "signal", .text = &work->signal },
				    { "in", .text = &work->died_in },
				    { "stripped", .text = &work->paths->stripped },
				    { 0 } };

	if (reader->has_end)
		return error_set(error, "it is a second end line; were two files joined?");
	reader->has_end = true;
	if (!parse_end_of(work, line, keys, &work->stats.lost, error))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		work->stats.counted |= (uint64_t) !!strstr(counted, names[i]) << i;
	g_strlcpy(work->stats.compilers, compilers, sizeof(work->stats.compilers));
	work->is_threaded = threaded;
	return true;
}

/* The caller frees it. */
static char *parse_name(char *escaped, GError **error)
{
	g_autofree char *name = g_uri_unescape_string(g_strstrip(escaped), NULL);

	if (name && *name)
		return g_steal_pointer(&name);
	error_set(error, "the name '%.40s' is empty, or has a stray %%", escaped);
	return NULL;
}

static bool parse_function(struct reader *reader, char *line, GError **error)
{
	static const char *const origins[] = { PATHS_ORIGINS };
	struct function_work found = { 0 };
	const char *origin = NULL;
	const struct key keys[] = { { "from", .text = &origin },
				    { "at", .text = &found.place },
				    { "loop", .text = &found.loop_place },
				    { "inlined", .text = &found.inlined },
				    { 0 } };
	g_autofree char *name = parse_end_of(reader->work, line, keys, &found.iterations, error)
					? parse_name(line, error)
					: NULL;

	if (!name)
		return false;
	struct function_work *function = work_function(reader->work, name);

	for (size_t i = 0; i < G_N_ELEMENTS(origins); i++)
		found.origin = g_strcmp0(origin, origins[i]) ? found.origin : i;
	found.name = function->name;
	*function = found;
	return g_hash_table_add(reader->described, function) ||
	       error_set(error, "its function has been given before; keep only one of the two");
}

static bool parse_comment(struct reader *reader, char *line, GError **error)
{
	uint64_t version;

	if (g_str_has_prefix(line, PATHS_HEADER) &&
	    parse_number(line + strlen(PATHS_HEADER), &version, NULL)) {
		reader->version = MAX(version, PATHS_OF_CALLS);
		return version == PATHS_OF_CALLS || version == PATHS_OF_WORK ||
		       error_set(error, "its version is %" PRIu64 ", which needs a newer ctrace",
				 version);
	}
	/* In version 1 such a line is only a comment. */
	if (line[1] == PATHS_FUNCTION[1] && g_ascii_isspace(line[2]) &&
	    reader->version != PATHS_OF_CALLS)
		return parse_function(reader, line + strlen(PATHS_FUNCTION),
				      reader->version ? error : NULL);
	return !g_str_has_prefix(line, PATHS_END) ||
	       parse_end(reader, line + strlen(PATHS_END), error);
}

static bool parse_path(struct reader *reader, char *line, GError **error)
{
	struct call_paths *paths = reader->work->paths;
	struct call_path *path = paths->root, found = { 0 };
	const struct key keys[] = { { "allocations", .number = &found.allocations },
				    { "bytes", .number = &found.bytes },
				    { 0 } };

	if (last_word(line) == line)
		return error_set(error, "'%.40s' has no count after its path", line);
	if (!parse_end_of(reader->work, line, keys, &found.calls, error))
		return false;
	for (char *rest = line; rest;) {
		g_autofree char *name = parse_name(strsep(&rest, ";"), error);

		if (!name)
			return false;
		path = call_paths_child(paths, path, name, NULL);
	}
	if (path->calls || path->allocations)
		return error_set(error, "its path has been given before; keep only one of the two");
	path->calls = found.calls;
	path->allocations = found.allocations;
	path->bytes = found.bytes;
	reader->work->stats.calls += found.calls;
	return true;
}

bool paths_read(FILE *file, struct work *work, GError **error)
{
	g_autoptr(GHashTable) described = g_hash_table_new(NULL, NULL);
	struct reader reader = { .work = work, .described = described };
	g_autoptr(GString) line = g_string_new(NULL);
	g_autoptr(GError) failure = NULL;
	uint64_t number = 0;

	while (!failure && (number++, read_line(file, line, &failure))) {
		bool is_marked = g_str_has_prefix(line->str, BYTE_ORDER_MARK);
		char *text = g_strstrip(line->str + (is_marked ? strlen(BYTE_ORDER_MARK) : 0));

		if (*text == '#')
			parse_comment(&reader, text, &failure);
		else if (*text)
			parse_path(&reader, text, &failure);
	}
	if (failure)
		return error_set(error, "%sline %" PRIu64 ": %s",
				 reader.version ? "" : "it is neither a trace nor a paths file: ",
				 number, failure->message);
	if (number == 1)
		return error_set(error, "it is empty");
	if (!reader.version)
		return error_set(error,
				 "it is neither a trace nor a paths file: it has no line '%s%d'",
				 PATHS_HEADER, PATHS_OF_CALLS);
	if (reader.has_end && reader.version == PATHS_OF_WORK && !reader.is_whole)
		return error_set(error, "it was cut short: its end line has no whole=1");
	return reader.has_end ||
	       error_set(error, "it was cut short: it has no line '%s0'", PATHS_END);
}
