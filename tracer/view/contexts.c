#include "tracer/view/contexts.h"

#include <string.h>

static guint hash_step(gconstpointer step)
{
	return contexts_hash(((const struct context_step *)step)->from,
			     ((const struct context_step *)step)->function);
}

static gboolean are_steps_equal(gconstpointer a, gconstpointer b)
{
	const struct context_step *left = a, *right = b;

	return left->from == right->from && left->function == right->function;
}

static guint hash_child(gconstpointer child)
{
	return contexts_hash(((const struct context *)child)->parent,
			     ((const struct context *)child)->name);
}

/* The strings are interned. */
static gboolean are_children_equal(gconstpointer a, gconstpointer b)
{
	const struct context *left = a, *right = b;

	return left->parent == right->parent && left->name == right->name &&
	       left->module == right->module;
}

struct contexts *contexts_new(enum context_rules rules, enum unit unit)
{
	struct contexts *contexts = g_new(struct contexts, 1);

	*contexts = (struct contexts){
		.all = g_ptr_array_new_with_free_func(g_free),
		.root = g_new0(struct context, 1),
		.unit = unit,
		.rules = rules,
		.names = g_string_chunk_new(1 << 16),
		.children = g_hash_table_new(hash_child, are_children_equal),
		.steps = g_hash_table_new_full(hash_step, are_steps_equal, g_free, NULL),
		.recent = g_new0(struct context_step, CONTEXTS_RECENT),
	};
	g_ptr_array_add(contexts->all, contexts->root);
	return contexts;
}

void contexts_free(struct contexts *contexts)
{
	if (!contexts)
		return;
	g_hash_table_unref(contexts->children);
	g_hash_table_unref(contexts->steps);
	g_ptr_array_unref(contexts->all);
	g_string_chunk_free(contexts->names);
	g_free(contexts->recent);
	g_free(contexts);
}

static struct context describe(struct contexts *contexts, struct context *parent, const char *name,
			       const char *module)
{
	return (struct context){
		.name = g_string_chunk_insert_const(contexts->names, name),
		.module = module ? g_string_chunk_insert_const(contexts->names, module) : NULL,
		.parent = parent,
		.next_sibling = parent->first_child,
		.depth = parent->depth + 1,
	};
}

static struct context *add(struct contexts *contexts, const struct context *wanted)
{
	struct context *child = g_memdup2(wanted, sizeof(*wanted));

	child->parent->first_child = child;
	g_hash_table_add(contexts->children, child);
	g_ptr_array_add(contexts->all, child);
	return child;
}

struct context *contexts_child(struct contexts *contexts, struct context *parent, const char *name,
			       const char *module)
{
	struct context wanted = describe(contexts, parent, name, module);

	return g_hash_table_lookup(contexts->children, &wanted) ?: add(contexts, &wanted);
}

const struct context *contexts_find(const struct contexts *contexts, const struct context *parent,
				    const char *name)
{
	struct context wanted = { .name = g_string_chunk_insert_const(contexts->names, name),
				  .parent = (struct context *)parent };

	return g_hash_table_lookup(contexts->children, &wanted);
}

/* Without what a compiler adds to tell clones and instances apart. */
static char *stable_name(const char *name)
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

static struct context *follow(struct contexts *contexts, struct context *from,
			      const struct function *function)
{
	bool is_stable = contexts->rules == CONTEXTS_STABLE;
	g_autofree char *name = is_stable ? stable_name(function->name) : g_strdup(function->name);
	struct context wanted = describe(contexts, from, name, is_stable ? NULL : function->module);
	struct context *child = g_hash_table_lookup(contexts->children, &wanted);
	bool folds = is_stable || from->depth >= CONTEXTS_EXACT_DEPTH ||
		     contexts->all->len >= CONTEXTS_EXACT_COUNT;

	for (struct context *above = from; folds && !child && above; above = above->parent) {
		if (above->name == wanted.name && above->module == wanted.module) {
			contexts->has_folded |= !is_stable;
			child = above;
		}
	}
	return child ?: add(contexts, &wanted);
}

static struct context_step find_step(struct contexts *contexts, struct context *from,
				     const struct function *function)
{
	struct context_step step = { from, function, from, false };
	const struct context_step *known = g_hash_table_lookup(contexts->steps, &step);

	if (known)
		return *known;
	step.counts = contexts->rules == CONTEXTS_EXACT || !function->is_unnamed;
	if (step.counts)
		step.to = follow(contexts, from, function);
	g_hash_table_add(contexts->steps, g_memdup2(&step, sizeof(step)));
	return step;
}

/* gcc splits a function into a head and a .part, which together are one call. */
static bool continues_its_caller(const struct call *call, const struct call *parent)
{
	return strstr(call->function->name, ".part.") && !strstr(parent->function->name, ".part.");
}

void contexts_enter_slowly(struct contexts *contexts, struct call *call, const struct call *parent)
{
	struct context *from = parent ? (struct context *)parent->view : contexts->root;
	struct context_step *step =
		&contexts->recent[contexts_hash(from, call->function) % CONTEXTS_RECENT];

	if (step->from != from || step->function != call->function)
		*step = find_step(contexts, from, call->function);
	call->view = (uintptr_t)step->to;
	if (step->counts && !call->was_open &&
	    (step->to != from || !parent || !continues_its_caller(call, parent)))
		step->to->calls++;
}

void contexts_leave(struct sink *sink G_GNUC_UNUSED, struct task *task G_GNUC_UNUSED,
		    const struct call *call, uint64_t end_ns, enum how how G_GNUC_UNUSED)
{
	if (!call->was_open)
		((struct context *)call->view)->self +=
			call_duration(call, end_ns) - call->child_ns;
}

void contexts_add_up(struct contexts *contexts)
{
	struct context **all = (struct context **)contexts->all->pdata;

	for (guint i = 0; i < contexts->all->len; i++)
		all[i]->total = all[i]->self;
	for (guint i = contexts->all->len; i-- > 1;)
		all[i]->parent->total += all[i]->total;
}
