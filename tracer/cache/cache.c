#include "tracer/cache/cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "disasm/decode/inspect.h"
#include "tracer/cache/digest.h"
#include "tracer/cache/folder.h"
#include "tracer/image/elf_file.h"

struct cache {
	int folder;
	GChecksum *build; /* another build of ctrace may plan differently */
};

struct writing {
	struct entry *entry;
	const struct plan *const *plans;
};

static void add_number(GChecksum *sum, uint64_t number)
{
	g_checksum_update(sum, (const guchar *)&number, sizeof(number));
}

/* Neither a build id nor a time would do: tools that rewrite a file keep both. */
static void add_contents(GChecksum *sum, const struct image *image)
{
	g_autoptr(GArray) parts = elf_file_parts_read(image);

	for (guint i = 0; i < parts->len; i++) {
		const struct segment *part = &g_array_index(parts, struct segment, i);
		struct digest digest = digest_of(part->bytes, part->size);

		g_checksum_update(sum, (const guchar *)&digest, sizeof(digest));
	}
}

static struct image *open_self(void)
{
	int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return NULL;
	struct image *image = elf_file_open(fd, NULL);

	close(fd);
	return image;
}

struct cache *cache_new(void)
{
	const char *base = g_getenv("XDG_CACHE_HOME"), *home = g_getenv("HOME") ?: "";
	bool has_base = base && g_path_is_absolute(base);
	g_autofree char *path = has_base ? g_build_filename(base, "ctrace", NULL)
					 : g_build_filename(home, ".cache", "ctrace", NULL);
	struct image *self = has_base || !access(home, F_OK) ? open_self() : NULL;
	struct cache *cache = g_new(struct cache, 1);

	*cache = (struct cache){ self ? folder_open(path) : -1, g_checksum_new(G_CHECKSUM_SHA256) };
	if (self)
		add_contents(cache->build, self);
	add_number(cache->build, inspect_version());
	image_free(self);
	if (cache->folder < 0)
		g_clear_pointer(&cache, cache_free);
	return cache;
}

void cache_free(struct cache *cache)
{
	if (!cache)
		return;
	if (cache->folder >= 0)
		close(cache->folder);
	g_checksum_free(cache->build);
	g_free(cache);
}

char *cache_name(const struct cache *cache, const struct image *image, int fd, int symbols_fd,
		 uint64_t variant)
{
	g_autoptr(GChecksum) sum = g_checksum_copy(cache->build);
	struct stat file = { 0 }, symbols = { 0 };

	fstat(fd, &file);
	fstat(symbols_fd, &symbols);
	/* A user could make a file with another's digest, but not with another's owner. */
	const uint64_t numbers[] = { variant,
				     file.st_uid,
				     symbols.st_dev,
				     symbols.st_ino,
				     symbols.st_ctim.tv_sec,
				     symbols.st_ctim.tv_nsec,
				     symbols.st_size };

	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		add_number(sum, numbers[i]);
	add_contents(sum, image);
	return g_strdup(g_checksum_get_string(sum));
}

bool cache_read(const struct cache *cache, const char *name, struct entry *entry)
{
	GBytes *mapped = folder_read(cache->folder, name);

	if (!mapped)
		return false;
	entry->survey = survey_new_empty(&entry->image->code);
	entry_read(entry, mapped);
	return true;
}

static void write_entry(FILE *file, void *context)
{
	const struct writing *writing = context;

	entry_write(writing->entry, writing->plans, file);
}

void cache_write(const struct cache *cache, const char *name, struct entry *entry,
		 const struct plan *const *plans)
{
	folder_write(cache->folder, name, write_entry, &(struct writing){ entry, plans });
}

void cache_trim(const struct cache *cache)
{
	folder_trim(cache->folder);
}
