#include "tracer/feature/managed/map_stream.h"

#include "tracer/state/requests.h"
#include "tracer/target/proc/memory.h"

/* glibc's FILE is part of its ABI, and the high half of its flags is constant. */
#define IS_STREAM(file) ((uint32_t)(file)._flags >> 16 == 0xfbad)
#define STREAM_IS_LISTED 0x80 /* until its owner closes it */

/* -1 if `slot` leads to no open stream. */
static int read_descriptor(int memory, uint64_t slot, uint64_t *stream)
{
	struct _IO_FILE file;

	return memory_read(memory, slot, stream, sizeof(*stream)) &&
			       memory_read(memory, *stream, &file, sizeof(file)) && IS_STREAM(file)
		       ? file._fileno
		       : -1;
}

/* The runtime's pointer to the stream has no symbol. It lies in the data that starts as zeroes. */
static uint64_t find_slot(const struct managed *managed, const struct address_space *space, int fd)
{
	const struct loaded_module *loaded =
		managed_find_runtime(managed, space->injected->modules);
	const GArray *writable = loaded ? loaded->module->image->writable : NULL;

	if (!writable || !writable->len)
		return 0;
	const struct segment *data = &g_array_index(writable, struct segment, writable->len - 1);
	uint64_t start = (loaded->bias + data->vaddr + data->size) & -sizeof(uint64_t);
	uint64_t size = loaded->bias + loaded->module->image->end - start, stream;
	g_autofree uint64_t *words = g_malloc(size);

	size = memory_read_some(space->injected->memory, start, words, size);
	for (uint64_t at = 0; at + sizeof(*words) <= size; at += sizeof(*words))
		if (words[at / sizeof(*words)] &&
		    read_descriptor(space->injected->memory, start + at, &stream) == fd)
			return start + at;
	return 0;
}

/* With no stream, the runtime opens its map again. But another thread may still use this one. */
static void give_up(struct managed *managed, struct address_space *space, uint64_t slot,
		    uint64_t stream)
{
	int memory = space->injected->memory;
	bool is_alone = space->threads->len == 1;
	int flags = 0;

	memory_read(memory, stream, &flags, sizeof(flags));
	managed->has_nameless_calls |= !is_alone && flags & STREAM_IS_LISTED;
	memory_write(memory, stream + offsetof(struct _IO_FILE, _fileno), &(int){ -1 },
		     sizeof(int));
	if (is_alone)
		memory_write(memory, slot, &(uint64_t){ 0 }, sizeof(uint64_t));
	request_watch_descriptor(space, is_alone ? WATCH_ANY_FD : WATCH_NO_FD);
}

static void before_close(struct feature *feature, struct thread *thread, uint32_t first,
			 uint32_t last)
{
	struct address_space *space = thread->space;
	struct managed_space *state = managed_space_of(feature, space);
	uint64_t stream;

	/* The child of a vfork has descriptors of its own. */
	if (!state->has_runner ||
	    thread->process != ((struct thread *)space->threads->pdata[0])->process)
		return;
	if (!state->stream_slot) {
		struct code_map *map = managed_map_of(feature, space);

		code_map_read(map, thread->tid);
		if (map->target_fd < 0)
			return;
		state->stream_slot = find_slot((struct managed *)feature, space, map->target_fd);
	}
	if (!state->stream_slot) {
		omissions_add(
			space->run->catalog->omissions,
			"%s: if it closes its perf map's descriptor, the map's lines may go into its next file",
			state->program);
		request_watch_descriptor(space, WATCH_NO_FD);
		return;
	}
	int fd = read_descriptor(space->injected->memory, state->stream_slot, &stream);

	if (fd >= 0 && first <= (uint32_t)fd && (uint32_t)fd <= last)
		give_up((struct managed *)feature, space, state->stream_slot, stream);
	else if (fd >= 0)
		request_watch_descriptor(space, fd);
}

void map_stream_plug_in(struct feature *feature)
{
	feature->before_close = before_close;
}
