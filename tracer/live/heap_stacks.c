#include "tracer/live/heap_stacks.h"

enum {
	MAX_CALLS = 256 /* the innermost */
};

/* From one open call to the next. A thread keeps the latest at each depth, since few change. */
struct heap_link {
	const struct heap_site *outer;
	const struct function *function; /* NULL if no call is open */
	uint64_t return_address; /* of the next call; 0 if a jump led to it */
	const struct heap_site *inner;
};

static struct heap_site place_call(struct catalog *catalog, struct routine *routine, uint64_t vaddr)
{
	struct heap_site site = { .function = catalog_function(catalog, routine) };
	g_autoptr(GArray) places =
		catalog_wants(catalog).lines && routine->module->debug
			? debug_locate(routine->module->debug, site.function->vaddr, vaddr)
			: NULL;
	const struct source_place *place =
		places ? &g_array_index(places, struct source_place, places->len - 1) : NULL;

	site.file = place && place->line ? place->file : NULL;
	site.line = site.file ? place->line : 0;
	return site;
}

static const struct heap_site *extend(struct heap_sites *sites, const struct thread *thread,
				      const struct heap_link *link)
{
	const struct heap_site *site = link->outer;
	uint64_t addr = link->return_address - 1;
	struct load *load;
	struct routine *caller = layout_find_routine(thread->domain->space->layout, addr, &load);
	struct heap_site call =
		caller ? place_call(thread->session->catalog, caller, addr - load->bias)
		       : (struct heap_site){ 0 };

	if (link->function && link->function != call.function)
		site = heap_sites_keep(
			sites, (struct heap_site){ .function = link->function, .caller = site });
	call.caller = site;
	return call.function ? heap_sites_keep(sites, call) : site;
}

static const struct heap_site *follow(struct heap_sites *sites, const struct thread *thread,
				      uint32_t depth, struct heap_link link)
{
	struct heap_link *recent = &thread->heap_links[depth];

	if (recent->outer != link.outer || recent->function != link.function ||
	    recent->return_address != link.return_address) {
		link.inner = extend(sites, thread, &link);
		*recent = link;
	}
	return recent->inner;
}

/* A stack that is cut keeps the call that -F asked for. */
static const struct heap_site *start_cut_stack(struct heap_sites *sites,
					       const struct thread *thread, uint32_t first)
{
	const struct frame *frame = &thread->pairing.stack->frames[first - 1];

	thread->session->has_cut_heap_stacks = true;
	if (!thread->session->calls.needs_focus || !frame->is_in_focus)
		return NULL;
	return heap_sites_keep(
		sites,
		(struct heap_site){ .function = (frame - frame->call.depth)->call.function });
}

const struct heap_site *heap_stacks_find(struct heap_sites *sites, struct thread *thread,
					 uint64_t sp, uint64_t return_address)
{
	const struct frame *frames = thread->pairing.stack->frames;
	uint32_t len = thread->pairing.stack->len;

	if (!thread->heap_links)
		thread->heap_links = g_new0(struct heap_link, MAX_CALLS);
	/* A frame at `sp` has jumped to the allocator, or else its return was not seen. */
	while (len &&
	       (frames[len - 1].sp < sp ||
		(frames[len - 1].sp == sp && frames[len - 1].return_address != return_address)))
		len--;
	if (!len)
		return follow(sites, thread, 0,
			      (struct heap_link){ .return_address = return_address });
	uint32_t first = len - MIN(len, MAX_CALLS);
	const struct heap_site *site = first ? start_cut_stack(sites, thread, first) : NULL;

	for (uint32_t i = first; i < len; i++) {
		bool is_last = i + 1 == len;
		uint64_t next_address = is_last ? return_address : frames[i + 1].return_address;

		if (frames[i].sp == (is_last ? sp : frames[i + 1].sp))
			next_address = 0;
		site = follow(
			sites, thread, i - first,
			(struct heap_link){ site, frames[i].call.function, next_address, NULL });
	}
	return site;
}

void heap_stacks_report(const struct session *session)
{
	if (session->has_cut_heap_stacks)
		omissions_add(session->catalog->omissions,
			      "some stacks were cut to their innermost %d calls", MAX_CALLS);
}
