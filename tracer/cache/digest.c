#include "tracer/cache/digest.h"

#include <glib.h>
#include <xxhash.h>

#include "tracer/base/parallel.h"

enum {
	PIECE = 2 << 20
};

struct pieces {
	const char *bytes;
	size_t size;
	XXH128_hash_t *hashes;
};

static void hash_piece(void *context, unsigned worker G_GNUC_UNUSED, size_t index)
{
	const struct pieces *pieces = context;

	pieces->hashes[index] = XXH3_128bits(pieces->bytes + index * PIECE,
					     MIN(PIECE, pieces->size - index * PIECE));
}

struct digest digest_of(const void *bytes, size_t size)
{
	size_t count = size / PIECE + 1;
	struct pieces pieces = { size ? bytes : "", size, g_new(XXH128_hash_t, count) };

	parallel_run(count, 2, hash_piece, &pieces);
	XXH128_hash_t hash = XXH3_128bits(pieces.hashes, count * sizeof(hash));

	g_free(pieces.hashes);
	return (struct digest){ { hash.low64, hash.high64 } };
}
