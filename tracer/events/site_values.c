#include "tracer/events/site_values.h"

#include "tracer/patch/position.h"

struct value_source site_values_of(const struct thread *thread, uint64_t sp)
{
	const struct stream *stream = &thread->stream;
	/* A signal handler may have come between the values and their site. */
	bool is_recorded = pairing_level(&stream->pairing, stream->values.sp) == sp;

	return (struct value_source){ .tid = thread->tid,
				      .memory = thread->space && thread->space->serves_own_faults
							? thread->space->injected->memory
							: 0,
				      .regs = stream->regs_at_site,
				      .recorded = is_recorded ? &stream->values : NULL,
				      .copies = &stream->copies,
				      .sp = stream->site_sp };
}

bool site_values_operand(const struct thread *thread, const struct marker *marker, uint64_t sp,
			 unsigned index, uint64_t *value)
{
	const struct injected *injected = thread->space->injected;
	const struct operand *operand = &marker->usdt.operands[index];
	struct value_source source =
		site_values_of(thread, pairing_level(&thread->stream.pairing, sp));
	const struct loaded_module *loaded = NULL;

	if (operand->is_in_module && source.regs)
		loaded = loaded_modules_find(injected->modules,
					     position_of(injected, regs_pc(source.regs)).addr);
	return (loaded || !operand->is_in_module) &&
	       value_source_operand(&source, operand, loaded ? loaded->bias : 0, value);
}
