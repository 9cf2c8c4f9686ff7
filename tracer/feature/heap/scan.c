/* Memory is read once, in order, into a graph of the blocks. Pages never written are not read. */
#include "tracer/feature/heap/scan.h"

#include <fcntl.h>
#include <unistd.h>

#include "tracer/feature/heap/roots.h"
#include "tracer/target/proc/maps.h"
#include "tracer/target/proc/memory.h"

#define NO_BLOCK UINT32_MAX
#define PAGE_IS_IN_USE (UINT64_C(3) << 62) /* present, or swapped out */
#define PAGE_IS_A_FILES (UINT64_C(1) << 61)
/* A sanitizer's shadow is larger. Even the list of its pages would take minutes to read. */
#define LARGEST_MAPPING (UINT64_C(1) << 40)

enum {
	CHUNK_PAGES = 512,
	WORD = sizeof(uint64_t),
	CHUNK_ALIGNMENT = 16,
};

struct node {
	uint64_t start;
	uint64_t end;
	bool is_marked; /* with HOLDINGS_IN_POOL */
	uint32_t outer; /* the outermost block that holds it, as a pool's does; or itself */
	bool is_reached;
	size_t first_edge; /* an outer block's are those up to the next block's first */
};

struct scan {
	struct node *nodes; /* by address, and then one more */
	uint32_t count;
	uint32_t next; /* the first whose edges have not begun */
	uint64_t highest;
	GArray *edges; /* uint32_t */
	GArray *pending; /* reached, and yet to be followed */
	GTree *roots;
	struct omissions *omissions;
	int memory;
	int pagemap;
	uint64_t *words;
};

static int by_start(const void *left, const void *right)
{
	const struct node *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start) ?: a->is_marked - b->is_marked;
}

static void list_blocks(struct scan *scan, GHashTable *blocks)
{
	GHashTableIter iter;
	gpointer addr, size;

	scan->nodes = g_new0(struct node, g_hash_table_size(blocks) + 1);
	for (g_hash_table_iter_init(&iter, blocks); g_hash_table_iter_next(&iter, &addr, &size);) {
		uint64_t start = (uintptr_t)addr & ~HOLDINGS_IN_POOL;

		scan->nodes[scan->count++] = (struct node){ start, start + MAX((uintptr_t)size, 1),
							    .is_marked = start != (uintptr_t)addr };
	}
	qsort(scan->nodes, scan->count, sizeof(struct node), by_start);
	for (uint32_t i = 0, outer = 0; i < scan->count; i++) {
		outer = scan->nodes[i].start < scan->nodes[outer].end ? outer : i;
		scan->nodes[i].outer = outer;
		scan->highest = MAX(scan->highest, scan->nodes[i].end);
	}
}

static uint32_t find_block(const struct scan *scan, uint64_t addr)
{
	uint32_t low = 0, high = scan->count;

	if (addr < scan->nodes->start || addr >= scan->highest)
		return NO_BLOCK;
	while (high - low > 1) {
		uint32_t middle = low + (high - low) / 2;

		*(scan->nodes[middle].start <= addr ? &low : &high) = middle;
	}
	low = addr < scan->nodes[low].end ? low : scan->nodes[low].outer;
	return addr < scan->nodes[low].end ? low : NO_BLOCK;
}

static void reach(struct scan *scan, uint32_t index)
{
	if (index == NO_BLOCK)
		return;
	uint32_t outer = scan->nodes[index].outer;

	if (!scan->nodes[outer].is_reached)
		g_array_append_val(scan->pending, outer);
	scan->nodes[index].is_reached = scan->nodes[outer].is_reached = true;
}

/* glibc points to a free chunk by its header, which overlaps the last word of the block before. */
static bool is_next_chunk(const struct node *node, uint64_t addr)
{
	return addr != node->start && addr % CHUNK_ALIGNMENT == 0 && addr + WORD >= node->end;
}

/* The outermost block at `addr`, which must only grow from call to call; or NULL. */
static const struct node *advance(struct scan *scan, uint64_t addr)
{
	for (; scan->next < scan->count && scan->nodes[scan->next].start <= addr; scan->next++)
		if (scan->nodes[scan->next].outer == scan->next)
			scan->nodes[scan->next].first_edge = scan->edges->len;
	const struct node *outer =
		scan->next ? &scan->nodes[scan->nodes[scan->next - 1].outer] : NULL;

	return outer && addr < outer->end ? outer : NULL;
}

static void read_words(struct scan *scan, uint64_t start, size_t size)
{
	const struct interval_of *root = intervals_next(scan->roots, start);

	size = memory_read_some(scan->memory, start, scan->words, size);
	for (size_t i = 0; i < size / WORD; i++) {
		uint64_t addr = start + i * WORD, word = scan->words[i];
		uint32_t target = find_block(scan, word);

		if (target == NO_BLOCK)
			continue;
		if (advance(scan, addr)) {
			g_array_append_val(scan->edges, target);
			continue;
		}
		root = root && root->end <= addr ? intervals_next(scan->roots, addr) : root;
		if (root && root->start <= addr &&
		    (GPOINTER_TO_UINT(root->value) == ROOT_OF_PROGRAM ||
		     !is_next_chunk(&scan->nodes[target], word)))
			reach(scan, target);
	}
}

static bool read_mapping(struct scan *scan, const struct mapping *mapping)
{
	uint64_t page = getpagesize(), entries[CHUNK_PAGES];
	uint64_t unwritten = mapping->is_writable ? 0 : PAGE_IS_A_FILES;

	for (uint64_t at = mapping->start; at < mapping->end; at += CHUNK_PAGES * page) {
		size_t count = MIN(CHUNK_PAGES, (mapping->end - at) / page);

		if (pread(scan->pagemap, entries, count * WORD, (off_t)(at / page * WORD)) !=
		    (ssize_t)(count * WORD))
			return false;
		for (size_t first = 0, end = 0; first < count; first = ++end) {
			while (end < count && entries[end] & PAGE_IS_IN_USE &&
			       !(entries[end] & unwritten))
				end++;
			if (end > first)
				read_words(scan, at + first * page, (end - first) * page);
		}
	}
	return true;
}

static bool read_all(struct scan *scan, const GArray *maps)
{
	for (guint i = 0; i < maps->len; i++) {
		const struct mapping *mapping = &g_array_index(maps, struct mapping, i);
		const struct interval_of *root = intervals_next(scan->roots, mapping->start);
		bool has_blocks =
			advance(scan, mapping->start) ||
			(scan->next < scan->count && scan->nodes[scan->next].start < mapping->end);

		if (!has_blocks && !(root && root->start < mapping->end))
			continue;
		if (mapping->end - mapping->start > LARGEST_MAPPING)
			omissions_add(
				scan->omissions,
				"a mapping of over 1 TiB was not scanned, so blocks that only it points to pass for leaks");
		else if (!read_mapping(scan, mapping))
			return false;
	}
	advance(scan, UINT64_MAX);
	scan->nodes[scan->count].first_edge = scan->edges->len;
	for (uint32_t i = scan->count; i-- > 0;)
		if (scan->nodes[i].outer != i)
			scan->nodes[i].first_edge = scan->nodes[i + 1].first_edge;
	return maps->len;
}

static GArray *follow(struct scan *scan)
{
	GArray *unreachable = g_array_new(false, false, sizeof(uint64_t));

	for (guint i = 0; i < scan->pending->len; i++) {
		const struct node *node = &scan->nodes[g_array_index(scan->pending, uint32_t, i)];

		for (size_t edge = node->first_edge; edge < node[1].first_edge; edge++)
			reach(scan, g_array_index(scan->edges, uint32_t, edge));
	}
	for (const struct node *node = scan->nodes; node < scan->nodes + scan->count; node++) {
		uint64_t addr = node->start | (node->is_marked ? HOLDINGS_IN_POOL : 0);

		if (!node->is_reached)
			g_array_append_val(unreachable, addr);
	}
	return unreachable;
}

GArray *scan_for_unreachable(const struct holdings *holdings, int tid, int memory,
			     struct omissions *omissions)
{
	if (!g_hash_table_size(holdings->blocks))
		return g_array_new(false, false, sizeof(uint64_t));
	g_autofree char *path = g_strdup_printf("/proc/%d/pagemap", tid);
	g_autofree uint64_t *words = g_malloc((size_t)CHUNK_PAGES * getpagesize());
	g_autoptr(GArray) maps = maps_read(tid);
	g_autoptr(GArray) edges = g_array_new(false, false, sizeof(uint32_t));
	g_autoptr(GArray) pending = g_array_new(false, false, sizeof(uint32_t));
	g_autoptr(GTree) roots = roots_find(holdings, maps);
	struct scan scan = { .edges = edges,
			     .pending = pending,
			     .roots = roots,
			     .omissions = omissions,
			     .memory = memory,
			     .pagemap = open(path, O_RDONLY | O_CLOEXEC),
			     .words = words };

	if (scan.pagemap < 0)
		return NULL;
	list_blocks(&scan, holdings->blocks);
	for (guint i = 0; i < holdings->words->len; i++)
		reach(&scan, find_block(&scan, g_array_index(holdings->words, uint64_t, i)));
	GArray *unreachable = read_all(&scan, maps) ? follow(&scan) : NULL;

	close(scan.pagemap);
	g_free(scan.nodes);
	return unreachable;
}
