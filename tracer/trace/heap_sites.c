#include "tracer/trace/heap_sites.h"

struct kept {
	struct heap_site site;
	const struct heap_site *narrowed; /* NULL if it is outside the focus */
	uint32_t narrowed_depth;
	bool is_narrowed;
};

struct heap_sites {
	GHashTable *all;
	GStringChunk *files;
};

static guint hash_site(gconstpointer key)
{
	const struct heap_site *site = key;
	uint64_t sum = ((uintptr_t)site->function + site->line) * 31 + (uintptr_t)site->caller;

	return sum * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

static gboolean are_sites_equal(gconstpointer a, gconstpointer b)
{
	const struct heap_site *left = a, *right = b;

	return left->function == right->function && left->caller == right->caller &&
	       left->file == right->file && left->line == right->line;
}

struct heap_sites *heap_sites_new(void)
{
	struct heap_sites *sites = g_new(struct heap_sites, 1);

	sites->all = g_hash_table_new_full(hash_site, are_sites_equal, g_free, NULL);
	sites->files = g_string_chunk_new(1 << 12);
	return sites;
}

void heap_sites_free(struct heap_sites *sites)
{
	if (!sites)
		return;
	g_hash_table_unref(sites->all);
	g_string_chunk_free(sites->files);
	g_free(sites);
}

const struct heap_site *heap_sites_keep(struct heap_sites *sites, struct heap_site wanted)
{
	wanted.index = g_hash_table_size(sites->all);
	wanted.file = wanted.file ? g_string_chunk_insert_const(sites->files, wanted.file) : NULL;
	struct kept *kept = g_hash_table_lookup(sites->all, &wanted);

	if (!kept) {
		kept = g_memdup2(&(struct kept){ .site = wanted }, sizeof(*kept));
		g_hash_table_add(sites->all, kept);
	}
	return &kept->site;
}

static const struct kept *narrow(struct heap_sites *sites, const struct calls *calls,
				 const struct heap_site *site)
{
	static const struct kept outside;
	struct kept *kept = (struct kept *)site;

	if (!kept || kept->is_narrowed)
		return kept ?: &outside;
	const struct kept *caller = narrow(sites, calls, site->caller);
	struct heap_site wanted = *site;

	wanted.caller = kept->narrowed = caller->narrowed;
	kept->narrowed_depth = caller->narrowed_depth;
	kept->is_narrowed = true;
	if ((caller->narrowed || site->function->focus || !calls->needs_focus) &&
	    caller->narrowed_depth < calls->max_depth) {
		kept->narrowed = heap_sites_keep(sites, wanted);
		kept->narrowed_depth++;
	}
	return kept;
}

bool heap_sites_narrow(struct heap_sites *sites, const struct calls *calls,
		       const struct heap_site **site)
{
	*site = narrow(sites, calls, *site)->narrowed;
	return *site || !calls->needs_focus;
}
