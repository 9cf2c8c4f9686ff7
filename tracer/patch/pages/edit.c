#include "tracer/patch/pages/edit.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>

#include "tracer/base/error.h"
#include "tracer/base/parallel.h"
#include "tracer/patch/pages/digests.h"
#include "tracer/target/proc/memory.h"

#define PAGE DIGESTS_PAGE
#define RUN DIGESTS_RUN

enum {
	RUNS_FOR_A_THREAD = 4
};

enum page_state {
	UNREAD,
	READ,
	CHANGED,
	WRITTEN,
};

struct page {
	_Atomic uint8_t state;
	_Atomic uint16_t changed_at; /* one place that has changed */
	int lock; /* in the first page of each run */
};

struct edit {
	int memory;
	uint64_t start;
	uint64_t end;
	uint64_t base; /* of the first page */
	size_t count;
	struct page *pages;
	uint8_t *bytes; /* a page takes no memory until it is read */
	GArray *digests; /* of the pages as they were read; NULL unless it is to be checked */
	bool reads_ahead;
	atomic_size_t read_count;
	atomic_int failure;
};

struct edit *edit_new(int memory, uint64_t start, uint64_t size)
{
	struct edit *edit = g_new0(struct edit, 1);

	edit->memory = memory;
	edit->start = start;
	edit->end = start + size;
	edit->base = start - start % PAGE;
	edit->count = (edit->end - edit->base) / PAGE + 1;
	edit->pages = g_new0(struct page, edit->count);
	edit->bytes = g_malloc_n(edit->count, PAGE);
	return edit;
}

void edit_free(struct edit *edit)
{
	if (!edit)
		return;
	g_clear_pointer(&edit->digests, g_array_unref);
	g_free(edit->bytes);
	g_free(edit->pages);
	g_free(edit);
}

static GArray *new_digests(const struct edit *edit)
{
	return g_array_set_size(g_array_new(false, true, sizeof(uint64_t)), edit->count);
}

void edit_set_memory(struct edit *edit, int memory)
{
	edit->memory = memory;
}

void edit_expect_delay(struct edit *edit)
{
	edit->digests = new_digests(edit);
}

void edit_expect_places(struct edit *edit, size_t count)
{
	edit->reads_ahead = !edit->read_count && count > edit->count;
}

static bool read_pages(struct edit *edit, size_t first, size_t end)
{
	for (size_t i = first; i < end; i++)
		if (edit->pages[i].state != UNREAD)
			return false;
	if (!memory_read(edit->memory, edit->base + first * PAGE, edit->bytes + first * PAGE,
			 (end - first) * PAGE))
		return false;
	edit->read_count += end - first;
	for (size_t i = first; i < end; i++) {
		if (edit->digests)
			g_array_index(edit->digests, uint64_t, i) =
				digests_of_page(edit->bytes + i * PAGE);
		edit->pages[i].state = READ;
	}
	return true;
}

static bool fetch(struct edit *edit, size_t index)
{
	size_t first = index - index % RUN;

	if (index >= edit->count || edit->pages[index].state != UNREAD)
		return index < edit->count;
	g_bit_lock(&edit->pages[first].lock, 0);
	if (!edit->reads_ahead || !read_pages(edit, first, MIN(first + RUN, edit->count)))
		read_pages(edit, index, index + 1);
	g_bit_unlock(&edit->pages[first].lock, 0);
	return edit->pages[index].state != UNREAD;
}

bool edit_matches(struct edit *edit, uint64_t addr, const uint8_t *bytes, size_t size)
{
	uint64_t at = addr - edit->base;

	if (!size)
		return true;
	for (uint64_t page = at / PAGE; page <= (at + size - 1) / PAGE; page++)
		if (!fetch(edit, page))
			return false;
	return addr >= edit->base && !memcmp(edit->bytes + at, bytes, size);
}

void edit_write(struct edit *edit, uint64_t addr, const uint8_t *bytes, size_t size)
{
	uint64_t first = addr - edit->base;

	for (uint64_t at = first; at < first + size; at += PAGE - at % PAGE) {
		struct page *page = &edit->pages[at / PAGE];

		g_assert(at / PAGE < edit->count && page->state != UNREAD);
		if (page->state != CHANGED) {
			page->changed_at = at % PAGE;
			page->state = CHANGED;
		}
	}
	memcpy(edit->bytes + first, bytes, size);
}

void edit_touch(const struct edit *edit)
{
	for (size_t i = 0; i < edit->count; i++) {
		uint64_t addr = edit->base + i * PAGE + edit->pages[i].changed_at;
		uint8_t byte;

		if (edit->pages[i].state == CHANGED && memory_read(edit->memory, addr, &byte, 1))
			memory_write(edit->memory, addr, &byte, 1);
	}
}

bool edit_is_current(struct edit *edit)
{
	g_autoptr(GArray) digests = g_steal_pointer(&edit->digests);

	for (size_t i = 0; i < edit->count; i++) {
		if (edit->pages[i].state == CHANGED)
			continue;
		g_array_index(digests, uint64_t, i) = 0;
		edit->pages[i].state = UNREAD;
	}
	return digests_hold(edit->memory, edit->base, digests);
}

static void write_pages(struct edit *edit, size_t first, size_t end)
{
	/* A running thread may be writing to the rest of the page. */
	uint64_t from = MAX(edit->base + first * PAGE, edit->start);
	uint64_t to = MIN(edit->base + end * PAGE, edit->end);

	if (from < to &&
	    !memory_write(edit->memory, from, edit->bytes + (from - edit->base), to - from))
		edit->failure = errno;
	else
		for (size_t i = first; i < end; i++)
			edit->pages[i].state = WRITTEN;
}

static void write_run(void *context, unsigned worker G_GNUC_UNUSED, size_t index)
{
	struct edit *edit = context;
	size_t last = MIN((index + 1) * RUN, edit->count);

	for (size_t first = index * RUN, end; first < last; first = end + 1) {
		for (end = first; end < last && edit->pages[end].state == CHANGED;)
			end++;
		write_pages(edit, first, end);
	}
}

bool edit_commit(struct edit *edit, GError **error)
{
	size_t runs = (edit->count + RUN - 1) / RUN;

	parallel_run(runs, RUNS_FOR_A_THREAD * edit->count / MAX(edit->read_count, 1) + 1,
		     write_run, edit);
	/* Some kernels let only the tracing thread write to code. It retries what has failed. */
	edit->failure = 0;
	for (size_t i = 0; i < runs; i++)
		write_run(edit, 0, i);
	errno = edit->failure;
	return !errno || error_set_errno(error, "cannot write its code");
}

bool edit_commit_head_last(struct edit *edit, unsigned head_len)
{
	edit->start += head_len;
	if (!edit_commit(edit, NULL))
		return false;
	edit->end = edit->start;
	edit->start -= head_len;
	for (uint64_t at = edit->start - edit->base; at < edit->end - edit->base; at++)
		if (fetch(edit, at / PAGE))
			edit->pages[at / PAGE].state = CHANGED;
	return edit_commit(edit, NULL);
}

GArray *edit_digests(const struct edit *edit)
{
	GArray *digests = new_digests(edit);

	for (size_t i = 0; i < edit->count; i++)
		if (edit->pages[i].state == WRITTEN)
			g_array_index(digests, uint64_t, i) =
				digests_of_page(edit->bytes + i * PAGE);
	return digests;
}
