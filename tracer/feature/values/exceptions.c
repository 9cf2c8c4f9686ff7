#include "tracer/feature/values/exceptions.h"

#include "tracer/image/convention.h"
#include "tracer/image/demangle.h"
#include "tracer/target/proc/memory.h"

#define NAME_OF_TYPE "typeinfo name for "

enum {
	HEADER_SIZE = 32, /* it lies just before what is thrown */
	LONGEST_NAME = 1024,
};

enum unwinding_step {
	UNWINDING_NONE,
	UNWINDING_THROW,
	UNWINDING_RAISE,
	UNWINDING_RESUME,
	UNWINDING_CATCH,
};

static enum unwinding_step step_of(const struct routine *routine)
{
	static const struct {
		const char *name;
		enum unwinding_step step;
	} all[] = { { "__cxa_throw", UNWINDING_THROW },
		    { "_Unwind_RaiseException", UNWINDING_RAISE },
		    { "_Unwind_Resume", UNWINDING_RESUME },
		    { "_Unwind_Resume_or_Rethrow", UNWINDING_RESUME },
		    { "__cxa_begin_catch", UNWINDING_CATCH } };

	for (const GSList *at = routine->symbols; at; at = at->next) {
		const char *name = ((const struct symbol *)at->data)->name;

		for (size_t i = 0; i < G_N_ELEMENTS(all) && *name == '_'; i++)
			if (g_str_equal(name, all[i].name))
				return all[i].step;
	}
	return UNWINDING_NONE;
}

void exceptions_hook(struct module *module)
{
	for (struct routine *at = module->routines; at < module->routines + module->count; at++)
		if (step_of(at) && !module_range(at)->is_fragment)
			at->is_hooked = at->is_incidental = true;
}

void exceptions_adjust_plan(const struct routine *routine, struct plan_request *request)
{
	if (routine->is_hooked && request->coverage == COVER_CALLS && step_of(routine))
		request->capture.at_entry |= insn_register_bit(convention.arguments[0]) |
					     insn_register_bit(convention.arguments[1]);
}

/* A type_info never changes, so it can be read while the thread runs on. */
static const char *name_type(const struct injected *injected, uint64_t info)
{
	char mangled[LONGEST_NAME + 1] = { 0 };
	uint64_t addr;

	if (!memory_read(injected->memory, info + sizeof(void *), &addr, sizeof(addr)))
		return NULL;
	memory_read_some(injected->memory, addr, mangled, LONGEST_NAME);
	g_autofree char *symbol = g_strconcat("_ZTS", mangled + (*mangled == '*'), NULL);
	g_autofree char *name = demangle_name(symbol, true);

	return name && g_str_has_prefix(name, NAME_OF_TYPE)
		       ? g_string_chunk_insert_const(injected->modules->catalog->strings,
						     name + strlen(NAME_OF_TYPE))
		       : NULL;
}

static struct thrown *find(struct exceptions *exceptions, uint64_t header)
{
	for (struct thrown *at = exceptions->latest; at < exceptions->latest + EXCEPTIONS_KEPT;
	     at++)
		if (at->header == header)
			return at;
	return NULL;
}

void exceptions_on_site(struct exceptions *exceptions, struct thread *thread,
			const struct site_hit *hit)
{
	enum unwinding_step step =
		hit->kind <= SITE_RETURN ? step_of(hit->routine) : UNWINDING_NONE;
	struct value_source source =
		site_values_of(thread, pairing_level(&thread->stream.pairing, hit->sp));
	uint64_t first = 0, info = 0;

	/* What the unwinder has left behind ends here, even if its landing was not seen. */
	if (step > UNWINDING_THROW)
		pairing_end_unwound(&thread->stream.pairing, hit->sp, hit->routine->function);
	if (!step || hit->kind != SITE_ENTRY)
		return;
	value_source_word(&source, convention.arguments[0], &first);
	value_source_word(&source, convention.arguments[1], &info);
	uint64_t header = first - (step == UNWINDING_THROW ? HEADER_SIZE : 0);
	struct thrown *thrown = find(exceptions, header);

	if (step == UNWINDING_THROW) {
		thrown = thrown ?: &exceptions->latest[exceptions->count++ % EXCEPTIONS_KEPT];
		*thrown = (struct thrown){ header, name_type(thread->space->injected, info) };
	}
	/* Something else has raised it, and may have been given the memory of an old one. */
	if (step == UNWINDING_RAISE && thrown && header != exceptions->raised)
		thrown->type = NULL;
	exceptions->raised = step == UNWINDING_THROW || step == UNWINDING_RESUME ? header : 0;
	exceptions->unwinding = thrown && step != UNWINDING_CATCH ? thrown->type : NULL;
}
