#include "tracer/patch/position.h"

#include "disasm/stub/recorder.h"
#include "disasm/stub/stub.h"
#include "tracer/ring/recorder_exit.h"

static const struct arena *find_arena(const struct injected *injected, uint64_t pc)
{
	for (guint i = 0; i < injected->arenas->len; i++) {
		const struct arena *arena = injected->arenas->pdata[i];

		if (pc - arena->addr < arena->size)
			return arena;
	}
	return NULL;
}

struct position position_of(const struct injected *injected, uint64_t pc)
{
	const struct arena *arena = find_arena(injected, pc);
	struct position position = { .addr = pc, .stub = arena ? arena_find(arena, pc) : NULL };

	if (!position.stub)
		return position;
	position.mark = stub_find_mark(position.stub->plan, pc - position.stub->addr);
	position.moved = plan_find_moved(position.stub->plan, position.mark->vaddr);
	position.addr = position.mark->vaddr + arena->bias;
	return position;
}

bool position_leave_springboard(const struct injected *injected, struct regs *regs)
{
	struct loaded_module *loaded;
	const struct routine *routine =
		loaded_modules_find_routine(injected->modules, regs_pc(regs), &loaded);
	const struct plan *plan = routine ? loaded->probes[routine->index].planted : NULL;

	for (guint i = 0; plan && plan->has_springboards && i < plan->moved_count; i++) {
		const struct moved *moved = &plan->moved[i];

		if (moved->springboard && plan_jump_vaddr(moved) + loaded->bias == regs_pc(regs)) {
			regs_set_pc(regs, moved->insn.vaddr + loaded->bias);
			return true;
		}
	}
	return false;
}

uint64_t position_recorder(const struct injected *injected, uint64_t pc)
{
	const struct arena *arena = find_arena(injected, pc);
	uint64_t recorder = arena ? arena->addr + ARENA_RECORDER_AT : 0;

	return arena && pc - recorder < recorder_layout.size ? recorder : 0;
}

void position_rewind(const struct injected *injected, struct position *position, struct regs *regs)
{
	if (!position->stub || !position->mark->pushed)
		return;
	const struct stub_mark *mark = position->mark;

	recorder_unpush(regs, injected->memory, mark->pushed, mark->has_saved_scratch);
	while (mark->pushed || mark->is_aside)
		mark += position->mark->is_finishing ? 1 : -1;
	regs_set_pc(regs, position->stub->addr + mark->offset);
	*position = position_of(injected, regs_pc(regs));
}

void position_skip_probe(const struct position *position, struct regs *regs)
{
	const struct stub_mark *mark = position->mark + 1;

	while (mark->pushed)
		mark++;
	regs_set_pc(regs, position->stub->addr + mark->offset);
}

static const struct moved *find_moved(const struct injected *injected, uint64_t addr,
				      const struct probe **probe)
{
	struct loaded_module *loaded;
	const struct routine *routine =
		loaded_modules_find_routine(injected->modules, addr, &loaded);

	*probe = routine ? &loaded->probes[routine->index] : NULL;
	return routine && (*probe)->planted
		       ? plan_find_moved((*probe)->planted, addr - loaded->bias)
		       : NULL;
}

uint64_t position_update(const struct injected *injected, uint64_t pc)
{
	struct position position = position_of(injected, pc);
	const struct probe *probe;
	const struct moved *moved = find_moved(injected, position.addr, &probe);

	if (position.stub && probe && probe->planted && probe->stub == position.stub->addr)
		return pc;
	if (!moved || moved->in_place)
		return position.addr;
	if (position.stub && position.mark->probed)
		return probe->stub +
		       (position.mark->only_entered ? moved->after_entry_at : moved->copy_at);
	return moved->starts_window ? position.addr : probe->stub + moved->probes_at;
}

const struct moved *position_find_trap(const struct injected *injected, uint64_t addr,
				       uint64_t *stub)
{
	const struct probe *probe;
	const struct moved *moved = find_moved(injected, addr, &probe);

	if (!moved || !moved->is_trap)
		return NULL;
	*stub = probe->stub + moved->probes_at;
	return moved;
}

bool position_shows_exits(const struct injected *injected, uint64_t addr, bool is_import)
{
	struct loaded_module *loaded;
	const struct routine *routine =
		loaded_modules_find_routine(injected->modules, addr, &loaded);

	/* An unbound slot leads back into the PLT, and on to a function that was probed by name. */
	if (!routine)
		return loaded && is_import;
	const struct probe *probe = &loaded->probes[routine->index];

	if (probe->planted)
		return probe->planted->request.coverage >= COVER_EXITS;
	/* A function that only makes direct tail calls needs no probe of its own. */
	const struct plan *plan = routine->plans[false][COVER_EXITS];

	return probe->asked > COVER_EXITS && !module_range(routine)->is_retired && plan &&
	       !plan->refusal && !plan->moved_count;
}
