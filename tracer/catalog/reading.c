#include "tracer/catalog/reading.h"

#include <unistd.h>

#include "disasm/survey/packing.h"
#include "disasm/survey/surveyor.h"
#include "tracer/image/elf_file.h"
#include "tracer/image/symbols.h"

struct reading *reading_new(int fd, const char *path, const char *root, const struct cache *cache,
			    uint64_t variant)
{
	struct reading *reading = g_new(struct reading, 1);

	*reading = (struct reading){ fd, g_strdup(path), debug_files_find(fd, path, root), cache,
				     .variant = variant };
	return reading;
}

struct entry reading_survey(struct image *image)
{
	return (struct entry){ image, .survey = image ? surveyor_survey(&image->code) : NULL };
}

static void read_anew(struct reading *reading, int symbols_fd)
{
	struct entry *entry = &reading->entry;
	bool may_find_symbols = entry->image->has_packed_symbols || symbols_may_be_downloaded();

	elf_file_read_tables(entry->image, reading->path,
			     symbols_fd < 0 && may_find_symbols ? reading->fd : symbols_fd);
	*entry = reading_survey(entry->image);
	entry->marks = packing_pack(entry->survey);
}

void reading_run(struct reading *reading)
{
	struct image *image = reading->entry.image = elf_file_open(reading->fd, &reading->error);

	if (!image)
		return;
	int symbols_fd = image->has_symbol_table ? -1
			 : reading->debug_files.own >= 0
				 ? dup(reading->debug_files.own)
				 : debug_files_find_here(image->elf, reading->path);

	/* What a server gives can change from one run to the next. */
	if (reading->cache &&
	    (image->has_symbol_table || symbols_fd >= 0 || !symbols_may_be_downloaded()))
		reading->cache_name = cache_name(reading->cache, image, reading->fd, symbols_fd,
						 reading->variant);
	if (!reading->cache_name ||
	    !cache_read(reading->cache, reading->cache_name, &reading->entry))
		read_anew(reading, symbols_fd);
	if (symbols_fd >= 0)
		close(symbols_fd);
}

void reading_free(struct reading *reading)
{
	entry_clear(&reading->entry);
	debug_files_close(reading->debug_files);
	close(reading->fd);
	g_clear_error(&reading->error);
	g_free(reading->cache_name);
	g_free(reading->path);
	g_free(reading);
}
