#include "tracer/view/paths/path_lines.h"

#include <inttypes.h>
#include <string.h>

#include "tracer/base/text.h"

/* A path sorts twice, as "name 100" and as "name;", since others may lie between the two. */
struct piece {
	char *text;
	const struct call_path *subtree; /* NULL for the end of a line */
	size_t prefix_len;
};

void path_lines_append_name(GString *line, const char *name)
{
	for (const char *at = name; *at;) {
		size_t len = text_printable_len(at);
		bool is_at_edge = at == name || !at[1];

		if (len && *at != ';' && *at != '%' && !(*at == '#' && at == name) &&
		    !(*at == ' ' && is_at_edge)) {
			g_string_append_len(line, at, (gssize)len);
			at += len;
		} else {
			g_string_append_printf(line, "%%%02X", (unsigned char)*at++);
		}
	}
}

void path_lines_append(GString *line, const struct call_path *path)
{
	g_autoptr(GPtrArray) names = g_ptr_array_sized_new(path->depth);

	for (const struct call_path *at = path; at->parent; at = at->parent)
		g_ptr_array_add(names, (char *)at->name);
	for (guint i = names->len; i-- > 0;) {
		path_lines_append_name(line, names->pdata[i]);
		g_string_append(line, i ? ";" : "");
	}
}

static int compare_backwards(const void *a, const void *b)
{
	return strcmp(((const struct piece *)b)->text, ((const struct piece *)a)->text);
}

static char *end_line(const char *name, uint64_t number, const struct call_path *path)
{
	return path->allocations ? g_strdup_printf("%s %" PRIu64 " allocations=%" PRIu64
						   " bytes=%" PRIu64 "\n",
						   name, number, path->allocations, path->bytes)
				 : g_strdup_printf("%s %" PRIu64 "\n", name, number);
}

static void push_children(GArray *pending, const struct call_path *parent, size_t prefix_len,
			  uint64_t (*number)(const struct call_path *path))
{
	g_autoptr(GString) name = g_string_new(NULL);
	guint first = pending->len;

	for (const struct call_path *child = parent->first_child; child;
	     child = child->next_sibling) {
		struct piece piece = { .prefix_len = prefix_len };

		path_lines_append_name(g_string_truncate(name, 0), child->name);
		if (number(child) || child->allocations) {
			piece.text = end_line(name->str, number(child), child);
			g_array_append_val(pending, piece);
		}
		if (child->first_child) {
			piece.text = g_strconcat(name->str, ";", NULL);
			piece.subtree = child;
			g_array_append_val(pending, piece);
		}
	}
	if (pending->len > first)
		qsort(&g_array_index(pending, struct piece, first), pending->len - first,
		      sizeof(struct piece), compare_backwards);
}

void path_lines_print(struct output *output, const struct call_paths *paths,
		      uint64_t (*number)(const struct call_path *path))
{
	g_autoptr(GArray) pending = g_array_new(false, false, sizeof(struct piece));
	g_autoptr(GString) line = g_string_new(NULL);

	push_children(pending, paths->root, 0, number);
	while (pending->len) {
		struct piece piece = g_array_index(pending, struct piece, pending->len - 1);

		g_array_set_size(pending, pending->len - 1);
		g_string_append(g_string_truncate(line, piece.prefix_len), piece.text);
		g_free(piece.text);
		if (piece.subtree) {
			push_children(pending, piece.subtree, line->len, number);
		} else {
			g_string_append_len(output_buffer(output), line->str, (gssize)line->len);
			output_commit(output);
		}
	}
}
