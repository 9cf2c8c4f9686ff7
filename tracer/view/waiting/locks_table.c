#include "tracer/view/waiting/locks_table.h"

#include <inttypes.h>

#include "tracer/base/text.h"
#include "tracer/view/text/format.h"
#include "tracer/view/text/jsonl.h"

enum {
	MOST_FRAMES = 256,
	MOST_TEXT_FRAMES = 8,
	WIDTH = 8,
};

struct share {
	const struct lock_stack *stack;
	uint64_t ns;
};

static void add_time(GHashTable **times, const struct lock_stack *stack, uint64_t ns)
{
	*times = *times ?: g_hash_table_new(NULL, NULL);
	if (stack)
		g_hash_table_insert(
			*times, (void *)stack,
			GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_hash_table_lookup(*times, stack)) +
					 ns));
}

void locks_table_add(struct lock *lock, const struct lock_stack *waiter, uint64_t ns, bool is_new)
{
	lock->waits += is_new;
	lock->waited_ns += ns;
	lock->max_ns = MAX(lock->max_ns, ns);
	add_time(&lock->waiters, waiter, ns);
}

void locks_table_blame(struct lock *lock, const struct lock_stack *holder, uint64_t ns)
{
	add_time(&lock->holders, ns ? holder : NULL, ns);
}

void locks_table_free(struct lock *lock)
{
	g_clear_pointer(&lock->waiters, g_hash_table_unref);
	g_clear_pointer(&lock->holders, g_hash_table_unref);
	g_free(lock->name);
	g_free(lock);
}

static struct share find_largest(GHashTable *times)
{
	struct share best = { 0 };
	GHashTableIter iter;
	gpointer stack, ns;

	if (!times)
		return best;
	for (g_hash_table_iter_init(&iter, times); g_hash_table_iter_next(&iter, &stack, &ns);)
		if (!best.stack || GPOINTER_TO_SIZE(ns) > best.ns)
			best = (struct share){ stack, GPOINTER_TO_SIZE(ns) };
	return best;
}

static struct stack_frame frame_of(const struct lock_stack *stack)
{
	const struct function *function = stack->function;

	return (struct stack_frame){ function->name, function->module, function->file,
				     .line = function->line };
}

static json_t *json_stack(const struct lock_stack *stack)
{
	json_t *frames = stack ? json_array() : json_null();

	for (; stack && json_array_size(frames) < MOST_FRAMES; stack = stack->caller) {
		struct stack_frame frame = frame_of(stack);

		json_array_append_new(frames, jsonl_frame(&frame));
	}
	return frames;
}

static void append_json(GString *line, const struct lock *lock, const char *address)
{
	json_t *object =
		json_pack("{sssiss}", "type", "lock", "pid", lock->key.pid, "address", address);

	json_object_set_new(object, "name", jsonl_string(lock->name));
	jsonl_set_number(object, "waits", lock->waits);
	jsonl_set_number(object, "waited_ns", lock->waited_ns);
	jsonl_set_number(object, "max_ns", lock->max_ns);
	json_object_set_new(object, "waiter", json_stack(find_largest(lock->waiters).stack));
	json_object_set_new(object, "holder", json_stack(find_largest(lock->holders).stack));
	jsonl_append_line(line, object);
}

static void append_stack(GString *line, const char *role, struct share share,
			 const struct lock *lock, bool color)
{
	unsigned count = 0;

	g_string_append_printf(line, "    %s", role);
	if (share.stack)
		g_string_append_printf(line, ", for %.0f%% of that:\n",
				       100.0 * (double)share.ns /
					       (double)MAX(MAX(lock->waited_ns, share.ns), 1));
	else
		g_string_append(line, ": not seen in any traced function\n");
	for (const struct lock_stack *at = share.stack; at && count <= MOST_TEXT_FRAMES;
	     at = at->caller) {
		struct stack_frame frame = frame_of(at);

		format_styled(g_string_append(line, "      "), color, STYLE_DIM, "> ");
		if (count++ < MOST_TEXT_FRAMES)
			format_frame(line, &frame, color);
		else
			g_string_append(line, "...");
		g_string_append_c(line, '\n');
	}
}

static void append_text(GString *line, const struct lock *lock, const char *address, bool color)
{
	format_style(line, color, STYLE_DURATION);
	format_duration(line, lock->waited_ns, WIDTH);
	format_duration(line, lock->max_ns, WIDTH);
	format_style(line, color, STYLE_NONE);
	g_string_append_printf(line, "%*" PRIu64 "  ", WIDTH, lock->waits);
	format_printable(line, lock->name ?: "a lock");
	g_string_append_printf(line, " at %s in PID %d\n", address, lock->key.pid);
	append_stack(line, "waiter", find_largest(lock->waiters), lock, color);
	append_stack(line, "holder, as it let go", find_largest(lock->holders), lock, color);
}

static int longest_first(gconstpointer a, gconstpointer b)
{
	const struct lock *left = a, *right = b;

	return (left->waited_ns < right->waited_ns) - (left->waited_ns > right->waited_ns);
}

void locks_table_print(struct output *output, const struct view_options *options, GList *locks)
{
	g_autoptr(GList) sorted = g_list_sort(g_list_copy(locks), longest_first);
	GString *lines = output_buffer(output);
	unsigned count = 0, most = options->top ?: UINT32_MAX;

	for (const GList *at = sorted; at; at = at->next) {
		const struct lock *lock = at->data;
		g_autofree char *address = g_strdup_printf("%#" PRIx64, lock->key.address);

		if (!lock->waiters || count++ >= most)
			continue;
		if (count == 1 && !options->json) {
			format_styled(lines, options->color, STYLE_HEADING,
				      "  waited     max   waits  lock");
			g_string_append_c(lines, '\n');
		}
		if (options->json)
			append_json(lines, lock, address);
		else
			append_text(lines, lock, address, options->color);
		output_commit(output);
	}
	if (!count && !options->json)
		g_string_append(lines, "No thread waited for a lock.\n");
	if (count > most && !options->json)
		g_string_append_printf(lines, "# %u more lock%s; --top=all shows all\n",
				       count - most, text_plural(count - most));
}
