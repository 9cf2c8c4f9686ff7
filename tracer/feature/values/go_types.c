#include "tracer/feature/values/go_types.h"

#include "tracer/image/lookup.h"
#include "tracer/target/proc/memory.h"

/* Types and their tables never change, so they can be read while the thread runs on. */
bool go_types_find(void *context, uint64_t addr, bool is_table, struct dynamic_type *found)
{
	struct go_types *go = context;
	const struct injected *injected = go->thread->space->injected;
	Dwarf_Die die;

	if (is_table && !memory_read(injected->memory, addr + sizeof(void *), &addr, sizeof(addr)))
		return false;
	for (guint i = 0; i < injected->modules->all->len; i++) {
		const struct loaded_module *loaded = injected->modules->all->pdata[i];
		struct module *module = loaded->module;

		if (!module->image->code.is_go || !module->debug)
			continue;
		if (!g_hash_table_contains(go->known, module))
			g_hash_table_insert(
				go->known, module,
				GSIZE_TO_POINTER(lookup_symbol(module->image, "runtime.types")));
		uint64_t vaddr = addr - loaded->bias,
			 start = GPOINTER_TO_SIZE(g_hash_table_lookup(go->known, module));

		/* Older versions of Go give the address itself. */
		if (!debug_find_go_type(module->debug, vaddr - start, &die) &&
		    !debug_find_go_type(module->debug, vaddr, &die))
			continue;
		*found = (struct dynamic_type){ types_read(go->types, &die),
						dwarf_diename(&die) ?: "?" };
		return true;
	}
	return false;
}
