#include "tracer/catalog/selection.h"

#include <fnmatch.h>
#include <string.h>

#include "tracer/base/error.h"

struct pattern {
	char *given;
	char *function;
	char *module; /* or NULL */
	char *tails[2]; /* globs for the names that end in it */
	char *taken; /* the first of those, or NULL */
	unsigned taken_count;
	bool is_exclusion;
	bool is_focus;
	bool matches_all;
	bool has_matched;
};

struct selection {
	GArray *patterns;
	bool is_default;
	bool needs_names;
};

static void clear_pattern(gpointer data)
{
	struct pattern *pattern = data;

	g_free(pattern->given);
	g_free(pattern->function);
	g_free(pattern->module);
	g_free(pattern->tails[0]);
	g_free(pattern->tails[1]);
	g_free(pattern->taken);
}

static bool add_pattern(struct selection *selection, const char *given, bool is_focus,
			GError **error)
{
	struct pattern pattern = { .is_exclusion = !is_focus && given[0] == '!',
				   .is_focus = is_focus };
	const char *text = given + pattern.is_exclusion, *at = strrchr(text, '@');

	if (!*text || (at && !at[1]))
		return error_set(error, "the pattern '%s' names no %s", given,
				 at ? "module" : "function");
	pattern.given = g_strdup(given);
	pattern.function = at == text ? g_strdup("*")
				      : g_strndup(text, at ? (size_t)(at - text) : strlen(text));
	pattern.module = at ? g_strdup(at + 1) : NULL;
	pattern.tails[0] = g_strconcat("*::", pattern.function, NULL);
	pattern.tails[1] = g_strconcat("*[./]", pattern.function, NULL);
	pattern.matches_all = g_str_equal(pattern.function, "*");
	selection->is_default &= pattern.is_exclusion || is_focus;
	selection->needs_names |= !pattern.matches_all;
	g_array_append_val(selection->patterns, pattern);
	return true;
}

struct selection *selection_new(char *const *patterns, char *const *focus, GError **error)
{
	struct selection *selection = g_new0(struct selection, 1);
	bool is_good = true;

	selection->patterns = g_array_new(false, false, sizeof(struct pattern));
	g_array_set_clear_func(selection->patterns, clear_pattern);
	selection->is_default = true;
	for (; is_good && patterns && *patterns; patterns++)
		is_good = add_pattern(selection, *patterns, false, error);
	for (; is_good && focus && *focus; focus++)
		is_good = add_pattern(selection, *focus, true, error);
	if (is_good)
		return selection;
	selection_free(selection);
	return NULL;
}

void selection_free(struct selection *selection)
{
	if (!selection)
		return;
	g_array_unref(selection->patterns);
	g_free(selection);
}

bool selection_needs_names(const struct selection *selection)
{
	return selection->needs_names;
}

bool selection_has_prefix(const struct selection *selection, const char *prefix)
{
	for (guint i = 0; i < selection->patterns->len; i++)
		if (g_str_has_prefix(g_array_index(selection->patterns, struct pattern, i).function,
				     prefix))
			return true;
	return false;
}

bool selection_is_default(const struct selection *selection)
{
	return selection->is_default;
}

/* Names such as operator[] and libstdc++ are first tried as they stand. */
static bool glob_matches(const char *glob, const char *name)
{
	return name && (g_str_equal(glob, name) || !fnmatch(glob, name, 0));
}

static bool names_module(const struct pattern *pattern)
{
	return pattern->module && !g_str_equal(pattern->module, "*");
}

static bool may_match(const struct pattern *pattern, const struct candidate *candidate)
{
	return (!candidate->prefix || g_str_has_prefix(pattern->function, candidate->prefix) ||
		pattern->is_exclusion) &&
	       (!names_module(pattern) || glob_matches(pattern->module, candidate->module) ||
		glob_matches(pattern->module, candidate->soname));
}

/* The glob may leave out the folders at the start. */
static bool matches_file(const char *glob, const char *file)
{
	for (; file; file = strchr(file, '/') ? strchr(file, '/') + 1 : NULL)
		if (glob_matches(glob, file))
			return true;
	return false;
}

static enum match_level match_tail(struct pattern *pattern, const struct candidate *candidate)
{
	for (size_t i = 0; i < candidate->spelling_count && candidate->role != ROLE_SYSTEM; i++) {
		const struct spelling *spelling = &candidate->spellings[i];

		if (!spelling->symbol || strpbrk(spelling->text, "<[") ||
		    (fnmatch(pattern->tails[0], spelling->text, 0) &&
		     fnmatch(pattern->tails[1], spelling->text, 0)))
			continue;
		pattern->taken = pattern->taken ?: g_strdup(spelling->text);
		pattern->taken_count++;
		return MATCH_YES;
	}
	return MATCH_NO;
}

static enum match_level match_pattern(const struct pattern *pattern,
				      const struct candidate *candidate, const char **symbol)
{
	enum match_level level = pattern->matches_all ? MATCH_YES : MATCH_NO;

	if (g_str_has_prefix(pattern->function, SELECTION_FILE))
		return matches_file(pattern->function + strlen(SELECTION_FILE), candidate->file)
			       ? MATCH_YES
			       : MATCH_NO;
	for (size_t i = 0; i < candidate->spelling_count && !pattern->matches_all; i++) {
		if (g_str_equal(pattern->function, candidate->spellings[i].text)) {
			*symbol = candidate->spellings[i].symbol;
			return MATCH_NAMED;
		}
		if (!fnmatch(pattern->function, candidate->spellings[i].text, 0))
			level = MATCH_YES;
	}
	return candidate->role == ROLE_SYSTEM && !names_module(pattern) ? MATCH_NO : level;
}

static enum match_level default_level(const struct candidate *candidate)
{
	if (candidate->is_start_up || candidate->prefix || candidate->role == ROLE_SYSTEM)
		return MATCH_NO;
	return candidate->role == ROLE_RUNTIME ? MATCH_IF_IMPORTED : MATCH_YES;
}

struct match selection_judge(struct selection *selection, const struct candidate *candidate)
{
	struct match match = { .level = selection->is_default ? default_level(candidate)
							      : MATCH_NO };
	bool is_excluded = false;

	if (candidate->is_included)
		match.level = MATCH_YES;
	for (guint i = 0; i < selection->patterns->len; i++) {
		struct pattern *pattern = &g_array_index(selection->patterns, struct pattern, i);
		const char *symbol = NULL;

		if (!may_match(pattern, candidate))
			continue;
		enum match_level level = match_pattern(pattern, candidate, &symbol);

		pattern->has_matched |= !!level;
		if (!pattern->has_matched && (level = match_tail(pattern, candidate)))
			match.is_by_tail = true;
		if (!level)
			continue;
		is_excluded |= pattern->is_exclusion;
		match.is_focus |= pattern->is_focus;
		match.level = MAX(match.level, level);
		match.symbol = match.symbol ?: symbol;
	}
	return is_excluded ? (struct match){ MATCH_NO, .is_by_tail = match.is_by_tail } : match;
}

bool selection_drop_tails(struct selection *selection)
{
	bool has_any = false;

	for (guint i = 0; i < selection->patterns->len; i++) {
		struct pattern *pattern = &g_array_index(selection->patterns, struct pattern, i);

		has_any |= pattern->has_matched && pattern->taken;
		if (pattern->has_matched)
			g_clear_pointer(&pattern->taken, g_free);
	}
	return has_any;
}

void selection_forget_tails(struct selection *selection)
{
	for (guint i = 0; i < selection->patterns->len; i++)
		g_array_index(selection->patterns, struct pattern, i).taken_count = 0;
}

void selection_tell_tails(const struct selection *selection, GPtrArray *sentences)
{
	for (guint i = 0; i < selection->patterns->len; i++) {
		const struct pattern *pattern =
			&g_array_index(selection->patterns, struct pattern, i);
		g_autofree char *others = g_strdup_printf(" and %u more", pattern->taken_count - 1);

		if (pattern->taken && !pattern->has_matched)
			g_ptr_array_add(sentences,
					g_strdup_printf("'%s' was taken as the end of %s%s",
							pattern->given, pattern->taken,
							pattern->taken_count > 1 ? others : ""));
	}
}

GPtrArray *selection_unmatched(const struct selection *selection)
{
	GPtrArray *unmatched = g_ptr_array_new();

	for (guint i = 0; i < selection->patterns->len; i++) {
		const struct pattern *pattern =
			&g_array_index(selection->patterns, struct pattern, i);

		if (!pattern->has_matched && !pattern->taken)
			g_ptr_array_add(unmatched, pattern->given);
	}
	return unmatched;
}

GPtrArray *selection_sought_names(const struct selection *selection)
{
	GPtrArray *names = g_ptr_array_new();

	for (guint i = 0; i < selection->patterns->len; i++) {
		const struct pattern *pattern =
			&g_array_index(selection->patterns, struct pattern, i);

		if (!pattern->is_exclusion && !pattern->matches_all &&
		    !g_str_has_prefix(pattern->function, SELECTION_FILE) &&
		    (!pattern->has_matched || !strpbrk(pattern->function, "*?[")))
			g_ptr_array_add(names, pattern->function);
	}
	return names;
}

bool selection_add(struct selection *selection, const char *pattern, bool keeps_default,
		   GError **error)
{
	bool is_default = selection->is_default && keeps_default;
	bool is_good = add_pattern(selection, pattern, false, error);

	selection->is_default = is_default;
	return is_good;
}
