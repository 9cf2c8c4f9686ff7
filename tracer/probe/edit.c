#include "tracer/probe/edit.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>

#include "tracer/base/error.h"
#include "tracer/base/parallel.h"
#include "tracer/target/memory.h"

enum {
	PAGE = 4096, /* no larger than any real page */
	PAGES_FOR_A_THREAD = 128,
};

struct page {
	uint64_t addr;
	uint8_t bytes[PAGE];
	bool is_changed;
};

struct edit {
	int memory;
	GHashTable *pages;
	GPtrArray *changed;
	atomic_int failure;
};

struct edit *edit_new(int memory)
{
	struct edit *edit = g_new0(struct edit, 1);

	edit->memory = memory;
	edit->pages = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	edit->changed = g_ptr_array_new();
	return edit;
}

void edit_free(struct edit *edit)
{
	if (!edit)
		return;
	g_hash_table_unref(edit->pages);
	g_ptr_array_unref(edit->changed);
	g_free(edit);
}

static struct page *page_at(struct edit *edit, uint64_t addr)
{
	gpointer key = GSIZE_TO_POINTER(addr / PAGE);
	struct page *page = g_hash_table_lookup(edit->pages, key);

	if (page)
		return page;
	page = g_new(struct page, 1);
	page->addr = addr - addr % PAGE;
	page->is_changed = false;
	if (!memory_read(edit->memory, page->addr, page->bytes, PAGE)) {
		g_free(page);
		return NULL;
	}
	g_hash_table_insert(edit->pages, key, page);
	return page;
}

bool edit_matches(struct edit *edit, uint64_t addr, const uint8_t *bytes, size_t size)
{
	for (size_t done = 0, len; done < size; done += len) {
		const struct page *page = page_at(edit, addr + done);
		size_t offset = (addr + done) % PAGE;

		len = MIN(size - done, PAGE - offset);
		if (!page || memcmp(page->bytes + offset, bytes + done, len) != 0)
			return false;
	}
	return true;
}

void edit_write(struct edit *edit, uint64_t addr, const uint8_t *bytes, size_t size)
{
	for (size_t done = 0, len; done < size; done += len) {
		struct page *page = page_at(edit, addr + done);
		size_t offset = (addr + done) % PAGE;

		g_assert(page);
		len = MIN(size - done, PAGE - offset);
		if (!page->is_changed)
			g_ptr_array_add(edit->changed, page);
		page->is_changed = true;
		memcpy(page->bytes + offset, bytes + done, len);
	}
}

static void write_page(void *context, unsigned worker G_GNUC_UNUSED, size_t index)
{
	struct edit *edit = context;
	const struct page *page = edit->changed->pdata[index];

	if (!memory_write(edit->memory, page->addr, page->bytes, PAGE))
		edit->failure = errno;
}

bool edit_commit(struct edit *edit, GError **error)
{
	parallel_run(edit->changed->len, PAGES_FOR_A_THREAD, write_page, edit);
	errno = edit->failure;
	return !errno || error_set_errno(error, "cannot write its code");
}
