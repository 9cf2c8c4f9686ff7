#include "tracer/live/cues.h"

#include <inttypes.h>

#include "tracer/image/convention.h"
#include "tracer/live/describer.h"
#include "tracer/live/drain.h"
#include "tracer/live/guards.h"
#include "tracer/live/jit.h"
#include "tracer/probe/interned.h"
#include "tracer/probe/markers.h"
#include "tracer/probe/position.h"
#include "tracer/target/memory.h"
#include "tracer/trace/detail.h"

struct known_method {
	uint64_t key[2];
	const struct function *function; /* NULL if it is not selected */
};

static bool add_register(const struct value_source *source, int number, unsigned scale,
			 uint64_t *sum)
{
	uint64_t word = 0;
	bool is_known = number == NO_REGISTER || values_read_register(source, number, &word);

	*sum += word * scale;
	return is_known;
}

static bool read_operand(const struct thread *thread, const struct value_source *source,
			 const struct operand *operand, uint64_t *value)
{
	const struct space *space = thread->domain->space;
	unsigned spare = 64 - 8 * operand->size;
	uint64_t sum = operand->offset;

	if (!operand->kind || !add_register(source, operand->base, 1, &sum) ||
	    !add_register(source, operand->index, operand->scale, &sum))
		return false;
	if (operand->is_in_module) {
		const struct load *load =
			source->regs ? layout_find(space->layout,
						   position_of(space, regs_pc(source->regs)).addr)
				     : NULL;

		if (!load)
			return false;
		sum += load->bias;
	}
	if (operand->kind == OPERAND_MEMORY &&
	    (!source->regs || memory_peek(source->tid, sum, &sum, operand->size) != operand->size))
		return false;
	*value = operand->is_signed ? (uint64_t)((int64_t)(sum << spare) >> spare)
				    : sum << spare >> spare;
	return true;
}

static void put_operand(GString *detail, const struct value_source *source,
			const struct operand *operand, const uint64_t *value)
{
	struct type type = { .kind = operand->is_float	  ? TYPE_FLOAT
				     : operand->is_signed ? TYPE_SIGNED
							  : TYPE_UNSIGNED,
			     .size = operand->size };
	struct parameter parameter = { .type = &type,
				       .piece_count = !!value,
				       .pieces = { { PLACE_CONSTANT, value ? *value : 0, 0,
						     operand->size } } };

	values_put(detail, source, &parameter);
}

static void show_usdt(struct thread *thread, const struct marker *marker,
		      const struct value_source *source, uint64_t sp)
{
	g_autoptr(GString) detail = g_string_new(NULL);
	uint64_t value;

	detail_put(detail, TOKEN_KEY, "args");
	detail_put(detail, TOKEN_RECORD, "");
	for (unsigned i = 0; i < marker->usdt.operand_count; i++) {
		const struct operand *operand = &marker->usdt.operands[i];

		detail_printf(detail, TOKEN_KEY, "arg%u", i);
		put_operand(detail, source, operand,
			    read_operand(thread, source, operand, &value) ? &value : NULL);
	}
	detail_put(detail, TOKEN_END, "");
	pairing_instant(&thread->pairing, marker->function, sp, detail->str);
}

static guint hash_method(const void *method)
{
	const uint64_t *key = ((const struct known_method *)method)->key;

	return (key[0] * 31 + key[1]) >> 3;
}

static gboolean is_same_method(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(((struct known_method *)a)->key));
}

/* The names are read when they are first met, which is before the engine can free them. */
static const struct known_method *identify(struct thread *thread, const struct marker *marker,
					   const struct value_source *source)
{
	struct catalog *catalog = thread->session->catalog;
	const struct engine *engine = catalog->engine;
	struct domain *domain = thread->domain;
	uint64_t operands[ENGINE_NAME_OPERANDS] = { 0 };
	struct method_name name;

	for (unsigned i = 0; i < engine->name_operand_count; i++)
		if (!read_operand(thread, source, &marker->usdt.operands[engine->name_operands[i]],
				  &operands[i]))
			return NULL;
	if (!domain->methods)
		domain->methods = g_hash_table_new_full(hash_method, is_same_method, g_free, NULL);
	struct known_method *method = g_hash_table_lookup(domain->methods, operands);

	if (method || !engine->read_name(domain->space->memory, operands, &name))
		return method;
	method = g_new(struct known_method, 1);
	*method = (struct known_method){ { operands[0], operands[1] },
					 interned_method(catalog, &name) };
	method_name_clear(&name);
	g_hash_table_add(domain->methods, method);
	return method;
}

static void pair_method(struct thread *thread, const struct marker *marker,
			const struct value_source *source, uint64_t sp)
{
	const struct known_method *method = identify(thread, marker, source);

	if (!method)
		thread->session->stats.lost++;
	else if (method->function && marker->cue->kind == CUE_ENTER)
		pairing_enter_method(&thread->pairing, method->function, sp);
	else if (method->function)
		pairing_leave_method(&thread->pairing, method->function, sp);
	if (!thread->session->catalog->engine->tells_of_unwinding)
		pairing_settle(&thread->pairing, HOW_RETURN);
}

/* The thread is stopped, but what the others have recorded still refers to the names. */
static void forget_names(const struct thread *thread)
{
	struct domain *domain = thread->domain;

	for (guint i = 0; i < domain->threads->len; i++)
		if (domain->threads->pdata[i] != thread)
			drain_thread(domain->threads->pdata[i]);
	g_clear_pointer(&domain->methods, g_hash_table_unref);
}

static void follow_compiler(struct thread *thread, const struct cue *cue,
			    const struct value_source *source, uint64_t sp)
{
	bool is_start = cue->kind == CUE_COMPILING;
	uint64_t word;

	/* A guard is a breakpoint. */
	if (thread->session->catalog->tactics == TACTICS_JUMP ||
	    jit_watched_fd(thread->domain) == WATCH_NO_FD ||
	    !values_read_register(
		    source, is_start ? convention.arguments[cue->argument] : convention.result,
		    &word))
		return;
	if (is_start)
		guards_expect(thread, sp, word);
	else if (!(uint32_t)word)
		guards_post(thread, sp);
}

void cues_on_marker(struct thread *thread, uint32_t number, uint64_t sp)
{
	const GArray *markers = thread->session->catalog->markers;
	const struct marker *marker = &g_array_index(markers, struct marker, number);
	enum cue_kind kind = marker->cue ? marker->cue->kind : CUE_NONE;
	struct value_source source = describer_source(thread, pairing_level(&thread->pairing, sp));

	pairing_settle(&thread->pairing, kind == CUE_UNWOUND ? HOW_UNWIND : HOW_RETURN);
	if (marker->function)
		show_usdt(thread, marker, &source, sp);
	if (kind == CUE_ENTER || kind == CUE_LEAVE)
		pair_method(thread, marker, &source, sp);
	else if (kind == CUE_NAMES_EXPIRE)
		forget_names(thread);
	else if (kind == CUE_COMPILING || kind == CUE_COMPILED)
		follow_compiler(thread, marker->cue, &source, sp);
}
