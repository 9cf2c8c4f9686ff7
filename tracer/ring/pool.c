/*
 * The target makes a memfd and closes it at once, so that its descriptors stay its own. Later views
 * of the file come from mremap(), which copies a shared mapping when the old size is 0.
 */
#include "tracer/ring/pool.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tracer/base/error.h"
#include "tracer/base/headroom.h"
#include "tracer/ring/directory.h"
#include "tracer/target/proc/memory.h"
#include "tracer/target/syscalls.h"

/* The first threads are likely the busy ones, and get the large rings. */
static const struct tier {
	unsigned count;
	unsigned ring_size;
	unsigned table_size;
} tiers[] = {
	{ 2, 1 << 20, 1 << 22 },    { 14, 1 << 20, 1 << 21 },	 { 240, 1 << 17, 1 << 19 },
	{ 1792, 1 << 15, 1 << 16 }, { 30720, 1 << 14, 1 << 14 },
};

#define TIERS G_N_ELEMENTS(tiers)
#define LARGE_TIERS 2
#define ORDINARY_TIERS 3 /* enough for the threads of most programs */
#define SMALLEST_RING 4096U
#define SHRINK_FOR_COUNTS 3 /* then only markers write records */
#define CANNOT_SHARE "cannot share memory with it"
#define LONGEST_COPY (1U << 16)
#define SMALL_COPY 64U /* there is always room for that, and for this many bytes of recipes */
#define FEW_RECIPES 4096
#define RING_GAP 64 /* for the header of a copy that starts at the ring's end */

struct view {
	char *ours;
	uint64_t theirs;
	size_t size;
	struct ring *rings;
};

struct pool {
	struct tracer_alive *tracer_alive;
	struct directory *directory;
	struct view views[TIERS];
	unsigned count;
	bool has_counts;
	bool counts_calls;
	bool has_copies;
	size_t recipes_size; /* of those that have been written */
	unsigned shrink; /* rings are halved so many times, to keep under a limit on file size */
};

_Static_assert(TIERS == POOL_MAX_SPANS, "spans");

static unsigned ring_size_of(const struct pool *pool, unsigned tier)
{
	return MAX(tiers[tier].ring_size >>
			   (pool->shrink + (pool->counts_calls ? SHRINK_FOR_COUNTS : 0)),
		   SMALLEST_RING);
}

static unsigned table_size_of(const struct pool *pool, unsigned tier)
{
	return pool->has_counts ? MAX(tiers[tier].table_size >> pool->shrink, SMALLEST_RING) : 0;
}

static unsigned longest_copy_of(const struct pool *pool, unsigned tier)
{
	return pool->has_copies ? MIN(ring_size_of(pool, tier) / 2, LONGEST_COPY)
				: MIN(ring_size_of(pool, tier) / 2, SMALL_COPY);
}

static unsigned slots_at(const struct pool *pool, unsigned tier)
{
	if (pool->has_counts)
		return RING_BUCKETS + table_size_of(pool, tier);
	return RING_HEADER_SIZE + (pool->has_copies ? RING_DEFERRED_BYTES : 0);
}

static size_t stride_of(const struct pool *pool, unsigned tier)
{
	return slots_at(pool, tier) + ring_size_of(pool, tier) + longest_copy_of(pool, tier) +
	       RING_GAP;
}

/* The tracer_alive word and the directory have the first page, at any page size. */
static size_t size_through(const struct pool *pool, unsigned tier_count)
{
	size_t size = RECIPES_AT + (pool->has_copies ? RECIPES_MOST_BYTES : FEW_RECIPES);

	for (unsigned i = 0; i < tier_count; i++)
		size += (size_t)tiers[i].count * stride_of(pool, i);
	return size;
}

/* A memfd counts against `ulimit -f` like any file. */
static size_t file_size_limit(void)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

	getrlimit(RLIMIT_FSIZE, &limit);
	return limit.rlim_cur;
}

static void add_view(struct pool *pool, char *ours, uint64_t theirs)
{
	unsigned tier = pool->count, count = tiers[tier].count;
	size_t at = size_through(pool, pool->count);
	struct view *view = &pool->views[pool->count++];

	*view = (struct view){ ours, theirs, size_through(pool, pool->count),
			       g_new(struct ring, count) };
	for (unsigned i = 0; i < count; i++, at += stride_of(pool, tier))
		view->rings[i] = (struct ring){
			.header = (struct ring_header *)(ours + at),
			.slots = (const struct ring_slot *)(ours + at + slots_at(pool, tier)),
			.addr = theirs + at,
			.size = ring_size_of(pool, tier),
			.table_size = table_size_of(pool, tier),
			.counts_calls = pool->counts_calls,
			.longest_copy = longest_copy_of(pool, tier),
		};
}

/* The target could have put another file in its place, or could shrink it under us. */
static bool claim_file(int fd, size_t size, GError **error)
{
	struct stat file;

	if (fstat(fd, &file) || file.st_size || file.st_nlink)
		return error_set(error, CANNOT_SHARE ": it has replaced the file");
	if (ftruncate(fd, (off_t)size) ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		return error_set_errno(error, CANNOT_SHARE);
	return (!fstat(fd, &file) && (size_t)file.st_size == size) ||
	       error_set(error, CANNOT_SHARE ": it has resized the file");
}

static char *map_ours(const struct pool *pool, int tid, long their_fd, GError **error)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/fd/%ld", tid, their_fd);
	int fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	char *ours = NULL;

	if (fd < 0) {
		error_set_errno(error, CANNOT_SHARE);
		return NULL;
	}
	if (claim_file(fd, MIN(size_through(pool, TIERS), file_size_limit()), error)) {
		ours = tracer_alive_map(pool->tracer_alive, fd, size_through(pool, 1));
		if (!ours)
			error_set_errno(error, CANNOT_SHARE);
	}
	close(fd);
	return ours;
}

/* vm.memfd_noexec may demand the last flag, and a kernel before 6.3 rejects it. */
static long create_file(struct injector *injector)
{
	static const char name[] = POOL_NAME;
	unsigned flags = MFD_CLOEXEC | MFD_ALLOW_SEALING;

	if (!memory_write(injector->memory, injector->scratch, name, sizeof(name)))
		return -1;
	long fd = INJECT(injector, SYS_memfd_create, injector->scratch, flags | MFD_NOEXEC_SEAL);

	if (fd < 0 && (errno == EINVAL || injector->was_forbidden))
		fd = INJECT(injector, SYS_memfd_create, injector->scratch, flags);
	return fd;
}

static bool map_first_view(struct pool *pool, struct injector *injector, long fd, GError **error)
{
	size_t size = size_through(pool, 1);
	char *ours = map_ours(pool, injector->tid, fd, error);

	if (!ours)
		return false;
	long theirs =
		INJECT(injector, SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (theirs < 0) {
		inject_fail(injector, error, CANNOT_SHARE);
		tracer_alive_unmap(pool->tracer_alive, ours, size);
		return false;
	}
	INJECT(injector, SYS_madvise, theirs, size, MADV_DONTFORK);
	/* A core dump would otherwise fill in every page. */
	INJECT(injector, SYS_madvise, theirs, size, MADV_DONTDUMP);
	pool->directory = directory_new(ours);
	add_view(pool, ours, theirs);
	return true;
}

struct pool *pool_new(struct injector *injector, struct tracer_alive *tracer_alive,
		      const struct needs *needs, GError **error)
{
	struct pool pool = { .tracer_alive = tracer_alive,
			     .has_counts = needs->only_counts || needs->loops,
			     .counts_calls = needs->only_counts,
			     .has_copies = needs->copies };
	size_t limit = file_size_limit();

	while (size_through(&pool, ORDINARY_TIERS) > limit &&
	       MAX(ring_size_of(&pool, 0), table_size_of(&pool, 0)) > SMALLEST_RING)
		pool.shrink++;
	if (size_through(&pool, 1) > limit) {
		error_set(error, CANNOT_SHARE "; raise ulimit -f");
		return NULL;
	}
	long fd = create_file(injector);

	if (fd < 0) {
		inject_fail(injector, error, CANNOT_SHARE);
		return NULL;
	}
	bool is_mapped = map_first_view(&pool, injector, fd, error);

	INJECT(injector, SYS_close, fd);
	return is_mapped ? g_memdup2(&pool, sizeof(pool)) : NULL;
}

void pool_free(struct pool *pool)
{
	if (!pool)
		return;
	for (unsigned i = 0; i < pool->count; i++) {
		if (i)
			munmap(pool->views[i].ours, pool->views[i].size);
		else
			tracer_alive_unmap(pool->tracer_alive, pool->views[i].ours,
					   pool->views[i].size);
		g_free(pool->views[i].rings);
	}
	directory_free(pool->directory);
	g_free(pool);
}

void pool_unmap(struct pool *pool, struct injector *injector)
{
	for (unsigned i = 0; i < pool->count; i++)
		INJECT(injector, SYS_munmap, pool->views[i].theirs, pool->views[i].size);
}

bool pool_grow(struct pool *pool, struct injector *injector, GError **error)
{
	if (pool->count == TIERS)
		return error_set(error, "it has more than the limit of %u threads",
				 pool_capacity(pool));
	size_t size = size_through(pool, pool->count + 1);

	if (size > file_size_limit())
		return error_set(error, "it has more than %u threads; raise ulimit -f",
				 pool_capacity(pool));
	/* The target goes first, so that a call which their shared filter forbids is never made. */
	long theirs = INJECT(injector, SYS_mremap, pool->views->theirs, 0, size, MREMAP_MAYMOVE);

	if (theirs < 0)
		return inject_fail(injector, error, "cannot map more rings");
	char *ours = mremap(pool->views->ours, 0, size, MREMAP_MAYMOVE);

	if (ours == MAP_FAILED ? error_set_errno(error, "cannot map more rings")
			       : headroom_check(error)) {
		add_view(pool, ours, theirs);
		return true;
	}
	if (ours != MAP_FAILED)
		munmap(ours, size);
	INJECT(injector, SYS_munmap, theirs, size);
	return false;
}

void pool_spans(const struct pool *pool, struct pool_span spans[POOL_MAX_SPANS])
{
	for (unsigned i = 0; i < pool->count; i++)
		spans[i] = (struct pool_span){ pool->views[i].theirs, pool->views[i].size };
}

unsigned pool_capacity(const struct pool *pool)
{
	unsigned capacity = 0;

	for (unsigned i = 0; i < pool->count; i++)
		capacity += tiers[i].count;
	return capacity;
}

uint64_t pool_tracer_alive(const struct pool *pool)
{
	return pool->views->theirs;
}

uint32_t *pool_bell(const struct pool *pool)
{
	return (uint32_t *)(pool->views->ours + OWNER_BELL);
}

void pool_write_recipes(struct pool *pool, const struct recipes *recipes)
{
	size_t size = MIN((size_t)recipes->steps->len * STEP_BYTES,
			  pool->has_copies ? RECIPES_MOST_BYTES : FEW_RECIPES);

	memcpy(pool->views->ours + RECIPES_AT + pool->recipes_size,
	       recipes->steps->data + pool->recipes_size, size - pool->recipes_size);
	pool->recipes_size = size;
}

struct directory *pool_directory(const struct pool *pool)
{
	return pool->directory;
}

struct ring *pool_take(struct pool *pool, bool is_idle)
{
	for (unsigned i = is_idle ? LARGE_TIERS : 0; i < pool->count; i++) {
		for (unsigned j = 0; j < tiers[i].count; j++) {
			struct ring *ring = &pool->views[i].rings[j];

			if (!ring->is_taken) {
				ring->is_taken = true;
				ring_reset(ring);
				return ring;
			}
		}
	}
	return NULL;
}
