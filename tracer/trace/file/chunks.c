#include "tracer/trace/file/chunks.h"

#include <string.h>
#include <zstd.h>

#include "tracer/base/error.h"

enum {
	VERSION = 2,
	CHECKSUM_FLAG_AT = 4,
	CHECKSUM_FLAG = 4,
};

struct header {
	char magic[sizeof(CHUNKS_MAGIC) - 1];
	uint32_t version;
};

/* The complement distinguishes a damaged length from a file that was cut short. */
struct lead {
	uint32_t size;
	uint32_t complement;
};

struct trailer {
	uint64_t index_at;
	char magic[sizeof(CHUNKS_MAGIC) - 1];
};

struct chunks {
	ZSTD_CCtx *compressor;
	ZSTD_DCtx *decompressor;
	GByteArray *packed;
	GByteArray *columns[COLUMN_COUNT];
	uint64_t written; /* bytes */
};

struct chunks *chunks_new(void)
{
	struct chunks *chunks = g_new0(struct chunks, 1);

	chunks->decompressor = ZSTD_createDCtx();
	chunks->packed = g_byte_array_new();
	for (int i = 0; i < COLUMN_COUNT; i++)
		chunks->columns[i] = g_byte_array_new();
	return chunks;
}

void chunks_free(struct chunks *chunks)
{
	if (!chunks)
		return;
	ZSTD_freeCCtx(chunks->compressor);
	ZSTD_freeDCtx(chunks->decompressor);
	g_byte_array_unref(chunks->packed);
	for (int i = 0; i < COLUMN_COUNT; i++)
		g_byte_array_unref(chunks->columns[i]);
	g_free(chunks);
}

void chunks_write(struct chunks *chunks, struct output *output, const struct span *columns)
{
	/* A search for matches among the times would cost more than all else that record does. */
	static const int levels[] = { [COLUMN_EVENTS] = 1, [COLUMN_TIMES] = -64 };
	struct header header = { CHUNKS_MAGIC, GUINT32_TO_LE(VERSION) };
	GString *bytes = output_buffer(output);
	size_t before = bytes->len;

	if (!chunks->written) {
		g_string_append_len(bytes, (char *)&header, sizeof(header));
		chunks->compressor = ZSTD_createCCtx();
		ZSTD_CCtx_setParameter(chunks->compressor, ZSTD_c_checksumFlag, true);
	}
	for (int i = 0; i < COLUMN_COUNT; i++) {
		size_t size = columns[i].end - columns[i].start, room = ZSTD_compressBound(size);
		size_t at = bytes->len + sizeof(struct lead);

		g_string_set_size(bytes, at + room);
		ZSTD_CCtx_setParameter(chunks->compressor, ZSTD_c_compressionLevel, levels[i]);
		size = ZSTD_compress2(chunks->compressor, bytes->str + at, room, columns[i].start,
				      size);
		g_assert(!ZSTD_isError(size));
		struct lead lead = { GUINT32_TO_LE(size), ~GUINT32_TO_LE(size) };

		memcpy(bytes->str + at - sizeof(lead), &lead, sizeof(lead));
		g_string_truncate(bytes, at + size);
	}
	chunks->written += bytes->len - before;
	output_commit(output);
}

uint64_t chunks_next_offset(const struct chunks *chunks)
{
	return chunks->written ?: sizeof(struct header);
}

void chunks_write_trailer(struct output *output, uint64_t index_at)
{
	struct trailer trailer = { GUINT64_TO_LE(index_at), CHUNKS_MAGIC };

	g_string_append_len(output_buffer(output), (char *)&trailer, sizeof(trailer));
}

bool chunks_find_index(FILE *file)
{
	struct trailer trailer;

	return !fseeko(file, -(off_t)sizeof(trailer), SEEK_END) &&
	       fread(&trailer, sizeof(trailer), 1, file) &&
	       !memcmp(trailer.magic, CHUNKS_MAGIC, sizeof(trailer.magic)) &&
	       !fseeko(file, (off_t)GUINT64_FROM_LE(trailer.index_at), SEEK_SET);
}

bool chunks_skip_trailer(FILE *file)
{
	char bytes[sizeof(struct trailer) + 1];

	return fread(bytes, 1, sizeof(bytes), file) < sizeof(bytes);
}

static bool read_bytes(FILE *file, void *bytes, size_t size, GError **error)
{
	return fread(bytes, 1, size, file) == size ||
	       (ferror(file) && error_set_errno(error, "cannot read it"));
}

bool chunks_read_header(FILE *file, GError **error)
{
	struct header header = { 0 };
	size_t size = fread(&header, 1, sizeof(header), file);
	uint32_t version = GUINT32_FROM_LE(header.version);

	if (ferror(file))
		return error_set_errno(error, "cannot read it");
	if (!size)
		return error_set(error, "it is empty");
	if (memcmp(header.magic, CHUNKS_MAGIC, MIN(size, sizeof(header.magic))) != 0)
		return error_set(error, "it is not a trace file from ctrace record");
	if (size < sizeof(header))
		return error_set(error, "it was cut short in its header");
	if (!version)
		return error_set(error, "it is corrupt: it has no version");
	return version <= VERSION ||
	       error_set(error, "its format is version %u, which needs a newer ctrace", version);
}

static bool read_column(struct chunks *chunks, FILE *file, GByteArray *column, GError **error)
{
	GByteArray *packed = chunks->packed;
	struct lead lead;

	if (!read_bytes(file, &lead, sizeof(lead), error))
		return false;
	if (lead.size != ~lead.complement || GUINT32_FROM_LE(lead.size) <= CHECKSUM_FLAG_AT)
		return error_set(error, "it is corrupt: a chunk's length is damaged");
	if (GUINT32_FROM_LE(lead.size) > CHUNKS_MAX_SIZE)
		return error_set(error, "it is corrupt: a chunk passes the limit of 64 MiB");
	g_byte_array_set_size(packed, GUINT32_FROM_LE(lead.size));
	if (!read_bytes(file, packed->data, packed->len, error))
		return false;
	uint64_t size = ZSTD_getFrameContentSize(packed->data, packed->len);

	if (size > CHUNKS_MAX_SIZE || !(packed->data[CHECKSUM_FLAG_AT] & CHECKSUM_FLAG))
		return error_set(error, "it is corrupt: a chunk is damaged, or passes 64 MiB");
	g_byte_array_set_size(column, size + 1);
	g_byte_array_set_size(column, size);
	size = ZSTD_decompressDCtx(chunks->decompressor, column->data, size, packed->data,
				   packed->len);
	return size == column->len ||
	       error_set(error, "it is corrupt: a chunk fails its check (%s)",
			 ZSTD_getErrorName(size));
}

bool chunks_read(struct chunks *chunks, FILE *file, struct span columns[COLUMN_COUNT],
		 GError **error)
{
	for (int i = 0; i < COLUMN_COUNT; i++) {
		GByteArray *column = chunks->columns[i];

		if (!read_column(chunks, file, column, error))
			return false;
		columns[i] = (struct span){ column->data, column->data + column->len };
	}
	return true;
}
