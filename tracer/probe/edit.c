#include "tracer/probe/edit.h"

#include <string.h>

#include "tracer/base/error.h"
#include "tracer/target/memory.h"

enum {
	PAGE = 4096 /* no larger than any real page */
};

struct page {
	uint64_t addr;
	uint8_t bytes[PAGE];
	uint8_t *before; /* NULL until it is changed */
};

struct edit {
	int memory;
	GHashTable *pages;
	GPtrArray *changed;
};

static void free_page(gpointer page)
{
	g_free(((struct page *)page)->before);
	g_free(page);
}

struct edit *edit_new(int memory)
{
	struct edit *edit = g_new(struct edit, 1);

	edit->memory = memory;
	edit->pages = g_hash_table_new_full(NULL, NULL, NULL, free_page);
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
	page->before = NULL;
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
		if (!page->before) {
			page->before = g_memdup2(page->bytes, PAGE);
			g_ptr_array_add(edit->changed, page);
		}
		memcpy(page->bytes + offset, bytes + done, len);
	}
}

bool edit_commit(struct edit *edit, GError **error)
{
	struct page **pages = (struct page **)edit->changed->pdata;

	for (guint i = 0; i < edit->changed->len; i++) {
		if (memory_write(edit->memory, pages[i]->addr, pages[i]->bytes, PAGE))
			continue;
		error_set_errno(error, "cannot write its code");
		while (i--)
			memory_write(edit->memory, pages[i]->addr, pages[i]->before, PAGE);
		return false;
	}
	return true;
}
