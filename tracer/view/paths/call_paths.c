#include "tracer/view/paths/call_paths.h"

#include <string.h>

static guint hash_step(gconstpointer step)
{
	return call_paths_hash(((const struct call_path_step *)step)->from,
			       ((const struct call_path_step *)step)->function);
}

static gboolean are_steps_equal(gconstpointer a, gconstpointer b)
{
	const struct call_path_step *left = a, *right = b;

	return left->from == right->from && left->function == right->function;
}

static guint hash_child(gconstpointer child)
{
	return call_paths_hash(((const struct call_path *)child)->parent,
			       ((const struct call_path *)child)->name);
}

/* Equal strings share one copy, so comparing pointers is enough. */
static gboolean are_children_equal(gconstpointer a, gconstpointer b)
{
	const struct call_path *left = a, *right = b;

	return left->parent == right->parent && left->name == right->name &&
	       left->module == right->module;
}

struct call_paths *call_paths_new(enum call_path_rules rules, enum unit unit)
{
	struct call_paths *paths = g_new(struct call_paths, 1);

	*paths = (struct call_paths){
		.all = g_ptr_array_new_with_free_func(g_free),
		.root = g_new0(struct call_path, 1),
		.unit = unit,
		.rules = rules,
		.names = g_string_chunk_new(1 << 16),
		.children = g_hash_table_new(hash_child, are_children_equal),
		.steps = g_hash_table_new_full(hash_step, are_steps_equal, g_free, NULL),
		.recent = g_new0(struct call_path_step, CALL_PATHS_RECENT),
	};
	g_ptr_array_add(paths->all, paths->root);
	return paths;
}

void call_paths_free(struct call_paths *paths)
{
	if (!paths)
		return;
	g_hash_table_unref(paths->children);
	g_hash_table_unref(paths->steps);
	g_ptr_array_unref(paths->all);
	g_string_chunk_free(paths->names);
	g_free(paths->recent);
	g_free(paths);
}

static struct call_path describe(struct call_paths *paths, struct call_path *parent,
				 const char *name, const char *module)
{
	return (struct call_path){
		.name = g_string_chunk_insert_const(paths->names, name),
		.module = module ? g_string_chunk_insert_const(paths->names, module) : NULL,
		.parent = parent,
		.next_sibling = parent->first_child,
		.depth = parent->depth + 1,
		.index = paths->all->len,
	};
}

static struct call_path *add(struct call_paths *paths, const struct call_path *wanted)
{
	struct call_path *child = g_memdup2(wanted, sizeof(*wanted));

	child->parent->first_child = child;
	g_hash_table_add(paths->children, child);
	g_ptr_array_add(paths->all, child);
	return child;
}

struct call_path *call_paths_child(struct call_paths *paths, struct call_path *parent,
				   const char *name, const char *module)
{
	struct call_path wanted = describe(paths, parent, name, module);

	return g_hash_table_lookup(paths->children, &wanted) ?: add(paths, &wanted);
}

const struct call_path *call_paths_find(const struct call_paths *paths,
					const struct call_path *parent, const char *name)
{
	struct call_path wanted = { .name = g_string_chunk_insert_const(paths->names, name),
				    .parent = (struct call_path *)parent };

	return g_hash_table_lookup(paths->children, &wanted);
}

char *call_paths_stable_name(const char *name)
{
	static const char *const marks[] = { ".isra.",	 ".constprop.",	  ".part.",
					     ".llvm.",	 ".lto_priv.",	  ".localalias",
					     ".__uniq.", ".specialized.", ".cold." };
	size_t len = strlen(name), hash_len = strlen("::h0123456789abcdef");

	for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
		const char *mark = g_strstr_len(name, (gssize)len, marks[i]);
		const char *rest = mark ? mark + strlen(marks[i]) : "";

		if (mark && mark > name && (!*rest || *rest == '.' || g_ascii_isdigit(*rest)))
			len = mark - name;
	}
	if (len > hash_len && g_str_has_prefix(name + len - hash_len, "::h") &&
	    strspn(name + len - hash_len + 3, "0123456789abcdef") == hash_len - 3)
		len -= hash_len;
	return g_strndup(name, len);
}

static struct call_path *follow(struct call_paths *paths, struct call_path *from,
				const struct function *function)
{
	bool is_stable = paths->rules == CALL_PATHS_STABLE;
	g_autofree char *name =
		is_stable ? call_paths_stable_name(function->name) : g_strdup(function->name);
	struct call_path wanted = describe(paths, from, name, is_stable ? NULL : function->module);
	struct call_path *child = g_hash_table_lookup(paths->children, &wanted);
	bool folds = is_stable || from->depth >= CALL_PATHS_EXACT_DEPTH ||
		     paths->all->len >= CALL_PATHS_EXACT_COUNT;

	for (struct call_path *above = from; folds && !child && above; above = above->parent) {
		if (above->name == wanted.name && above->module == wanted.module) {
			paths->has_folded |= !is_stable;
			child = above;
		}
	}
	wanted.function = function;
	return child ?: add(paths, &wanted);
}

static struct call_path_step find_step(struct call_paths *paths, struct call_path *from,
				       const struct function *function)
{
	struct call_path_step step = { from, function, from, false, false };
	const struct call_path_step *known = g_hash_table_lookup(paths->steps, &step);

	if (known)
		return *known;
	step.counts = paths->rules == CALL_PATHS_EXACT || !function->is_unnamed;
	if (step.counts)
		step.to = follow(paths, from, function);
	else if (function->owner == AUTHOR_USER &&
		 (!paths->stripped || strcmp(function->module, paths->stripped) < 0))
		paths->stripped = g_string_chunk_insert_const(paths->names, function->module);
	step.may_continue = step.to == from && strstr(function->name, ".part.");
	g_hash_table_add(paths->steps, g_memdup2(&step, sizeof(step)));
	return step;
}

struct call_path *call_paths_follow(struct call_paths *paths, struct call_path *from,
				    const struct function *function)
{
	return find_step(paths, from, function).to;
}

struct call_path *call_paths_retrace(const struct call_paths *paths, struct call_path *from,
				     const struct function *function)
{
	const struct call_path_step *known = g_hash_table_lookup(
		paths->steps, &(struct call_path_step){ from, .function = function });

	return known ? known->to : from;
}

void call_paths_enter(struct call_paths *paths, struct call *call, const struct call *parent)
{
	struct call_path *from = parent ? (struct call_path *)parent->view : paths->root;
	struct call_path_step *step =
		&paths->recent[call_paths_hash(from, call->function) % CALL_PATHS_RECENT];

	if (step->from != from || step->function != call->function)
		*step = find_step(paths, from, call->function);
	call->view = (uintptr_t)step->to;
	/* gcc splits a function into a head and a .part, which together are one call. */
	if (step->counts && !call->was_open &&
	    (!step->may_continue || !parent || strstr(parent->function->name, ".part.")))
		step->to->calls++;
}

void call_paths_leave(struct sink *sink G_GNUC_UNUSED, struct task *task G_GNUC_UNUSED,
		      const struct call *call, uint64_t end_ns, enum how how G_GNUC_UNUSED)
{
	if (!call->was_open)
		((struct call_path *)call->view)->self +=
			call_duration(call, end_ns) - call->child_ns;
}

void call_paths_add_up(struct call_paths *paths)
{
	struct call_path **all = (struct call_path **)paths->all->pdata;

	for (guint i = 0; i < paths->all->len; i++)
		all[i]->total = all[i]->self;
	for (guint i = paths->all->len; i-- > 1;)
		all[i]->parent->total += all[i]->total;
}
