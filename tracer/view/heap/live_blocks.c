#include "tracer/view/heap/live_blocks.h"

enum {
	FIRST_SAMPLE_NS = 1000
};

struct block {
	uint64_t size; /* in a spare one, the number of the next */
	struct stack_totals *totals;
};

struct live_blocks *live_blocks_new(void)
{
	struct live_blocks *blocks = g_new0(struct live_blocks, 1);

	blocks->stacks = g_ptr_array_new_with_free_func(g_free);
	blocks->by_site = g_ptr_array_new();
	blocks->spaces =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
	blocks->pool = g_array_new(false, false, sizeof(struct block));
	blocks->maps = live_maps_new();
	blocks->sample_ns = FIRST_SAMPLE_NS;
	return blocks;
}

void live_blocks_free(struct live_blocks *blocks)
{
	if (!blocks)
		return;
	g_hash_table_unref(blocks->spaces);
	live_maps_free(blocks->maps);
	g_array_unref(blocks->pool);
	g_ptr_array_unref(blocks->by_site);
	g_ptr_array_unref(blocks->stacks);
	g_free(blocks);
}

static struct stack_totals *totals_of(struct live_blocks *blocks, const struct heap_site *site)
{
	guint index = site ? site->index + 1 : 0;

	if (index >= blocks->by_site->len)
		g_ptr_array_set_size(blocks->by_site, (int)index + 1);
	if (!blocks->by_site->pdata[index]) {
		blocks->by_site->pdata[index] = g_memdup2(&(struct stack_totals){ .site = site },
							  sizeof(struct stack_totals));
		g_ptr_array_add(blocks->stacks, blocks->by_site->pdata[index]);
	}
	return blocks->by_site->pdata[index];
}

/* Peaks are copied lazily: a stack that has not changed since the peak holds what it held then. */
static void update_peak(const struct live_blocks *blocks, struct stack_totals *totals)
{
	if (totals->peak_number != blocks->overall.peak_number)
		totals->peak_bytes = totals->live_bytes;
	totals->peak_number = blocks->overall.peak_number;
}

static struct block *block_at(const struct live_blocks *blocks, size_t number)
{
	return &g_array_index(blocks->pool, struct block, number - 1);
}

static size_t store_block(struct live_blocks *blocks, struct block block)
{
	size_t number = blocks->first_spare;

	if (!number)
		return g_array_append_val(blocks->pool, block)->len;
	blocks->first_spare = block_at(blocks, number)->size;
	*block_at(blocks, number) = block;
	return number;
}

static struct block release_block(struct live_blocks *blocks, size_t number)
{
	struct block block = *block_at(blocks, number);

	block_at(blocks, number)->size = blocks->first_spare;
	blocks->first_spare = number;
	update_peak(blocks, block.totals);
	block.totals->live_bytes -= block.size;
	blocks->overall.live_bytes -= block.size;
	return block;
}

static void free_block(struct live_blocks *blocks, GHashTable *table,
		       const struct heap_event *event)
{
	bool is_temporary = event->kind == HEAP_FREE && event->size == LIFE_TEMPORARY;
	gpointer number;

	if (!g_hash_table_steal_extended(table, GSIZE_TO_POINTER(event->addr), NULL, &number))
		return;
	struct block block = release_block(blocks, GPOINTER_TO_SIZE(number));

	blocks->frees++;
	blocks->lacks_temporaries |= event->kind == HEAP_FREE && event->size == LIFE_UNKNOWN;
	block.totals->temporary += is_temporary;
	blocks->overall.temporary += is_temporary;
	block.totals->leaked_blocks--;
	block.totals->leaked_bytes -= block.size;
	blocks->overall.leaked_blocks--;
	blocks->overall.leaked_bytes -= block.size;
}

static void count_allocation(struct stack_totals *totals, uint64_t size)
{
	totals->allocations++;
	totals->leaked_blocks++;
	totals->bytes += size;
	totals->leaked_bytes += size;
	totals->live_bytes += size;
}

static void allocate(struct live_blocks *blocks, GHashTable *table, const struct heap_event *event)
{
	struct block block = { event->size, totals_of(blocks, event->site) };

	update_peak(blocks, block.totals);
	count_allocation(block.totals, block.size);
	count_allocation(&blocks->overall, block.size);
	g_hash_table_insert(table, GSIZE_TO_POINTER(event->addr),
			    GSIZE_TO_POINTER(store_block(blocks, block)));
	if (blocks->overall.live_bytes > blocks->overall.peak_bytes) {
		blocks->overall.peak_bytes = blocks->overall.live_bytes;
		blocks->overall.peak_number++;
		blocks->peak_ns = blocks->end_ns;
	}
}

static void advance_samples(struct live_blocks *blocks, uint64_t ts_ns)
{
	if (!blocks->sample_count)
		blocks->start_ns = ts_ns;
	blocks->end_ns = MAX(blocks->end_ns, ts_ns);
	while (blocks->end_ns - blocks->start_ns >=
	       blocks->sample_count * (unsigned __int128)blocks->sample_ns) {
		if (blocks->sample_count == LIVE_BLOCKS_SAMPLES) {
			blocks->sample_count /= 2;
			blocks->sample_ns *= 2;
			for (unsigned i = 0; i < blocks->sample_count; i++)
				blocks->samples[i] =
					MAX(blocks->samples[2 * i], blocks->samples[2 * i + 1]);
		}
		blocks->samples[blocks->sample_count++] = blocks->overall.live_bytes;
	}
}

static void end_space(struct live_blocks *blocks, GHashTable *table, uint32_t space)
{
	GHashTableIter iter;
	gpointer number;

	for (g_hash_table_iter_init(&iter, table); g_hash_table_iter_next(&iter, NULL, &number);)
		release_block(blocks, GPOINTER_TO_SIZE(number));
	g_hash_table_remove(blocks->spaces, GUINT_TO_POINTER(space));
}

static void mark_unreachable(struct live_blocks *blocks, GHashTable *table, uint64_t addr)
{
	size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(table, GSIZE_TO_POINTER(addr)));

	if (!number)
		return;
	const struct block *block = block_at(blocks, number);

	block->totals->unreachable_blocks++;
	block->totals->unreachable_bytes += block->size;
	blocks->overall.unreachable_blocks++;
	blocks->overall.unreachable_bytes += block->size;
}

void live_blocks_add(struct live_blocks *blocks, const struct heap_event *event)
{
	GHashTable *table = g_hash_table_lookup(blocks->spaces, GUINT_TO_POINTER(event->space));

	if (!table)
		g_hash_table_insert(blocks->spaces, GUINT_TO_POINTER(event->space),
				    table = g_hash_table_new(NULL, NULL));
	advance_samples(blocks, event->ts_ns);
	/* An address that is given out again has been freed, whether or not that was seen. */
	if (event->kind == HEAP_END)
		end_space(blocks, table, event->space);
	else if (event->kind < HEAP_END)
		free_block(blocks, table, event);
	else if (event->kind == HEAP_UNREACHABLE)
		mark_unreachable(blocks, table, event->addr);
	if (event->kind >= HEAP_END)
		live_maps_add(blocks->maps, event);
	if (event->kind == HEAP_SCAN) {
		blocks->scans++;
		blocks->longest_scan_ns = MAX(blocks->longest_scan_ns, event->size);
	}
	if (event->kind == HEAP_ALLOCATE)
		allocate(blocks, table, event);
	uint64_t *most = &blocks->samples[blocks->sample_count - 1];

	*most = MAX(*most, blocks->overall.live_bytes);
}

void live_blocks_close(struct live_blocks *blocks)
{
	live_maps_sort(blocks->maps);
	for (guint i = 0; i < blocks->stacks->len; i++)
		update_peak(blocks, blocks->stacks->pdata[i]);
}

uint64_t live_blocks_figure(const struct stack_totals *totals, enum figure figure)
{
	return figure == FIGURE_BYTES  ? totals->bytes
	       : figure == FIGURE_PEAK ? totals->peak_bytes
				       : totals->leaked_bytes;
}

struct call_paths *live_blocks_paths(const struct live_blocks *blocks, enum figure figure,
				     bool is_inverted)
{
	static const struct function unknown = { .name = "(unknown stack)", .module = "?" };
	struct call_paths *paths = call_paths_new(CALL_PATHS_EXACT, UNIT_BYTES);
	g_autoptr(GPtrArray) stack = g_ptr_array_new();

	for (guint i = 0; i < blocks->stacks->len; i++) {
		const struct stack_totals *totals = blocks->stacks->pdata[i];
		struct call_path *path = paths->root;

		if (figure != FIGURE_BYTES && !live_blocks_figure(totals, figure))
			continue;
		g_ptr_array_set_size(stack, 0);
		for (const struct heap_site *site = totals->site; site; site = site->caller)
			g_ptr_array_add(stack, (void *)site->function);
		if (!stack->len)
			g_ptr_array_add(stack, (void *)&unknown);
		for (guint j = 0; j < stack->len; j++) {
			const struct function *function =
				stack->pdata[is_inverted ? j : stack->len - 1 - j];

			path = call_paths_child(paths, path, function->name, function->module);
		}
		path->calls += totals->allocations;
		path->self += live_blocks_figure(totals, figure);
	}
	call_paths_add_up(paths);
	return paths;
}
