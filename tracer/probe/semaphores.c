#include "tracer/probe/semaphores.h"

#include "tracer/target/maps.h"
#include "tracer/target/memory.h"

enum {
	MAX_TRIES = 8 /* a loader maps a file's segments one after another */
};

static uint64_t address_of(const struct load *load, guint index)
{
	return g_array_index(load->module->semaphores, uint64_t, index) + load->bias;
}

/* Another tracer may have raised them too. */
static void add(const struct space *space, const struct load *load, int amount)
{
	for (guint i = 0; i < load->module->semaphores->len; i++) {
		uint16_t count;

		if (!memory_read(space->memory, address_of(load, i), &count, sizeof(count)) ||
		    count + amount < 0)
			continue;
		count += amount;
		memory_write(space->memory, address_of(load, i), &count, sizeof(count));
	}
}

static bool are_mapped(const struct load *load, int tid)
{
	g_autoptr(GArray) maps = maps_read(tid);

	for (guint i = 0; i < load->module->semaphores->len; i++) {
		uint64_t addr = address_of(load, i);
		const struct mapping *mapping = maps_find(maps, addr);

		if (addr < load->start || addr >= load->module->image->end + load->bias ||
		    !mapping || !mapping->is_writable || mapping->is_shared)
			return false;
	}
	return true;
}

bool semaphores_raise(struct space *space, int tid)
{
	bool is_done = true;

	for (guint i = 0; i < space->layout->loads->len; i++) {
		struct load *load = space->layout->loads->pdata[i];

		if (!load->module->semaphores->len || load->has_raised_semaphores ||
		    load->semaphore_tries == MAX_TRIES)
			continue;
		load->has_raised_semaphores = are_mapped(load, tid);
		if (load->has_raised_semaphores)
			add(space, load, 1);
		else if (++load->semaphore_tries == MAX_TRIES)
			omissions_add(
				space->layout->catalog->omissions,
				"the USDT probes of %s stay off: its semaphores cannot be written",
				load->module->name);
		else
			is_done = false;
	}
	return is_done;
}

void semaphores_lower(struct space *space)
{
	for (guint i = 0; i < space->layout->loads->len; i++) {
		struct load *load = space->layout->loads->pdata[i];

		if (load->has_raised_semaphores)
			add(space, load, -1);
		load->has_raised_semaphores = false;
	}
}
