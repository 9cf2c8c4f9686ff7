/* The -e and -F patterns. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define SELECTION_FILE "file:"

enum role {
	ROLE_PROGRAM, /* the executable, or a library that is not part of the language */
	ROLE_RUNTIME,
	ROLE_SYSTEM, /* the loader and the vDSO */
};

enum match_level {
	MATCH_NO,
	MATCH_IF_IMPORTED, /* shown only where the program calls it */
	MATCH_YES,
	MATCH_NAMED, /* by a pattern with no wildcard */
};

/* One way to write a function's name, and the symbol that it comes from. */
struct spelling {
	const char *text;
	const char *symbol;
};

struct candidate {
	const char *module;
	const char *soname; /* or NULL */
	enum role role;
	bool is_start_up;
	bool is_included; /* another option selects it, unless a pattern excludes it */
	const char *prefix; /* if set, such as "usdt:", only a pattern that starts so selects it */
	const struct spelling *spellings;
	size_t spelling_count;
	const char *file; /* its source, or NULL */
};

struct match {
	enum match_level level;
	bool is_focus;
	bool is_by_tail; /* some pattern has matched only the end of its name */
	const char *symbol; /* the one that a pattern spelled out, or NULL */
};

struct selection;

/* Both lists end with NULL, and may be NULL. */
struct selection *selection_new(char *const *patterns, char *const *focus, GError **error);
/* One more, as for -e. With `keeps_default`, it does not replace the default selection. */
bool selection_add(struct selection *selection, const char *pattern, bool keeps_default,
		   GError **error);
void selection_free(struct selection *selection);
/* If not, a candidate needs no spellings. */
bool selection_needs_names(const struct selection *selection);
bool selection_has_prefix(const struct selection *selection, const char *prefix);
/* Whether no pattern has replaced the default selection. */
bool selection_is_default(const struct selection *selection);
/* Also remembers which patterns have matched. */
struct match selection_judge(struct selection *selection, const struct candidate *candidate);
/*
 * A pattern is tried as the end of a qualified name until it has matched as written. True, once,
 * if one has done both; what it took must then be judged again.
 */
bool selection_drop_tails(struct selection *selection);
void selection_forget_tails(struct selection *selection);
/* Adds a sentence, which the array frees, for each pattern that was taken in that way. */
void selection_tell_tails(const struct selection *selection, GPtrArray *sentences);
/* The patterns' exact names, and globs that match nothing. The caller frees the array alone. */
GPtrArray *selection_sought_names(const struct selection *selection);
/* The patterns, as given, that have matched nothing. The caller frees the array alone. */
GPtrArray *selection_unmatched(const struct selection *selection);
