#include "tracer/catalog/markers.h"

void markers_capture_operand(struct marker_site *site, const struct operand *operand)
{
	site->stops |= operand->kind == OPERAND_MEMORY || operand->base == insn_abi.stack_pointer;
	site->stops |= operand->base != NO_REGISTER && !insn_register_bit(operand->base);
	site->registers |= insn_register_bit(operand->base);
}

/* The marker that another feature has at this site, now widened to capture for both; or NULL. */
static struct marker *share(struct catalog *catalog, const struct routine *host,
			    const struct marker_site *site, const struct feature *feature)
{
	for (guint i = 0; host && host->markers && i < host->markers->len; i++) {
		struct marker_site *known = &g_array_index(host->markers, struct marker_site, i);
		struct marker *marker = catalog->markers->pdata[known->number];

		if (known->vaddr != site->vaddr || known->is_at_returns != site->is_at_returns ||
		    marker->meanings[feature->slot])
			continue;
		known->registers |= site->registers;
		known->stops |= site->stops || (known->recipe && site->recipe);
		known->recipe |= site->recipe;
		return marker;
	}
	return NULL;
}

static struct marker *add_new(struct catalog *catalog, struct routine *host, struct marker marker,
			      struct marker_site site)
{
	if (marker.usdt.semaphore)
		g_array_append_val(marker.module->semaphores, marker.usdt.semaphore);
	if (host && !host->markers)
		host->markers = g_array_new(false, false, sizeof(site));
	if (host)
		g_array_append_val(host->markers, site);
	g_ptr_array_add(catalog->markers, g_memdup2(&marker, sizeof(marker)));
	return catalog->markers->pdata[site.number];
}

void markers_add(struct catalog *catalog, struct module *module, const struct usdt *usdt,
		 struct marker_site site, const struct feature *feature, const void *meaning)
{
	struct routine *host = module_find(module, usdt->vaddr);

	site.vaddr = usdt->vaddr;
	site.number = catalog->markers->len;
	struct marker *marker =
		share(catalog, host, &site, feature)
			?: add_new(catalog, host, (struct marker){ *usdt, .module = module }, site);

	marker->meanings[feature->slot] = meaning;
}

void markers_note_planted(struct catalog *catalog, const struct plan *plan)
{
	for (guint i = 0; plan->request.markers && i < plan->moved_count; i++) {
		const struct moved *moved = &plan->moved[i];

		if (!(moved->sites & SITE_BIT(SITE_MARKER)))
			continue;
		uint32_t number =
			g_array_index(plan->request.markers, struct marker_site, moved->marker)
				.number;
		struct marker *marker = catalog->markers->pdata[number];

		marker->is_planted = true;
		marker->is_trap = moved->is_trap;
	}
}

void markers_count(const struct catalog *catalog, struct stats *stats)
{
	for (guint i = 0; i < catalog->markers->len; i++) {
		const struct marker *marker = catalog->markers->pdata[i];

		if (marker->is_planted)
			++*(marker->is_trap ? &stats->trap_sites : &stats->jump_sites);
	}
}
