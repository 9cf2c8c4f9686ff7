#include "tracer/feature/managed/methods.h"

#include "tracer/events/drain.h"
#include "tracer/events/site_values.h"

struct known_method {
	uint64_t key[3];
	const struct function *function; /* NULL if it is not selected */
};

struct methods {
	const struct runtime *runtime;
	struct method_names *names;
	GHashTable *known; /* a set of struct known_method */
};

static guint hash_method(const void *method)
{
	const uint64_t *key = ((const struct known_method *)method)->key;

	return ((key[0] * 31 + key[1]) * 31 + key[2]) >> 3;
}

static gboolean is_same_method(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(((struct known_method *)a)->key));
}

struct methods *methods_new(const struct runtime *runtime, struct method_names *names)
{
	struct methods *methods = g_new(struct methods, 1);

	methods->runtime = runtime;
	methods->names = names;
	methods->known = g_hash_table_new_full(hash_method, is_same_method, g_free, NULL);
	return methods;
}

void methods_free(struct methods *methods)
{
	if (methods)
		g_hash_table_unref(methods->known);
	g_free(methods);
}

/* Names are read when they are first met, which is before the runtime can free them. */
static const struct known_method *identify(struct methods *methods, const struct thread *thread,
					   const struct marker *marker, uint64_t sp,
					   uint64_t subject)
{
	const struct runtime *runtime = methods->runtime;
	uint64_t operands[RUNTIME_NAME_OPERANDS] = { 0 };
	struct method_name name;

	for (unsigned i = 0; i < runtime->name_operand_count; i++)
		if (!site_values_operand(thread, marker, sp, runtime->name_operands[i],
					 &operands[i]))
			return NULL;
	struct known_method wanted = { .key = { operands[0], operands[1], subject } };
	struct known_method *method = g_hash_table_lookup(methods->known, &wanted);

	if (method ||
	    !runtime->read_name(thread->space->injected->memory, operands, subject, &name))
		return method;
	struct function *function = method_names_function(methods->names, runtime, &name, true);

	if (function)
		function->has_no_native_stack = true;
	wanted.function = function;
	method = g_memdup2(&wanted, sizeof(wanted));
	method_name_clear(&name);
	g_hash_table_add(methods->known, method);
	return method;
}

void methods_pair(struct methods *methods, struct thread *thread, const struct marker *marker,
		  uint64_t sp, uint64_t subject, bool is_entry)
{
	const struct known_method *method = identify(methods, thread, marker, sp, subject);
	struct pairing *pairing = &thread->stream.pairing;

	if (!method)
		thread->run->stats.lost++;
	else if (method->function && is_entry)
		pairing_enter_method(pairing, method->function, sp);
	else if (method->function)
		pairing_leave_method(pairing, method->function, sp);
	if (!methods->runtime->announces_unwinding)
		pairing_settle(pairing, HOW_RETURN);
}

void methods_forget_names(struct methods *methods, const struct thread *thread)
{
	const GPtrArray *threads = thread->space->threads;

	/* Such a site always stops, so a record of it in a ring is false. */
	if (!thread->stream.regs_at_site)
		return;
	/* What the other threads have recorded still refers to the names. */
	for (guint i = 0; i < threads->len; i++)
		if (threads->pdata[i] != thread)
			drain_thread(threads->pdata[i]);
	g_hash_table_remove_all(methods->known);
}
