#include "tracer/cache/archive.h"

const void *archive_lend(struct archive *archive, const void *bytes, size_t size)
{
	size_t padding = -size % sizeof(uint64_t);

	if (!archive->file)
		bytes = archive->contents + archive->at;
	if (archive->file && size)
		fwrite_unlocked(bytes, 1, size, archive->file);
	if (archive->file && padding)
		fwrite_unlocked(&(uint64_t){ 0 }, 1, padding, archive->file);
	archive->at += size + padding;
	return bytes;
}

void archive_copy(struct archive *archive, void *bytes, size_t size)
{
	const void *kept = archive_lend(archive, bytes, size);

	if (!archive->file && size)
		memcpy(bytes, kept, size);
}

void archive_array(struct archive *archive, GArray *array)
{
	guint count = array->len;

	ARCHIVE_VALUE(archive, count);
	g_array_set_size(array, count);
	archive_copy(archive, array->data, (size_t)count * g_array_get_element_size(array));
}

void archive_string(struct archive *archive, const char **string)
{
	size_t size = archive->file && *string ? strlen(*string) + 1 : 0;

	ARCHIVE_VALUE(archive, size);
	*string = size ? archive_lend(archive, *string, size) : NULL;
}

void archive_strings(struct archive *archive, GPtrArray *strings)
{
	guint count = strings->len;

	ARCHIVE_VALUE(archive, count);
	g_ptr_array_set_size(strings, (int)count);
	for (guint i = 0; i < count; i++)
		archive_string(archive, (const char **)&strings->pdata[i]);
}
