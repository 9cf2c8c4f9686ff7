#include "tracer/feature/values/callers.h"

#include "tracer/patch/position.h"
#include "tracer/ring/recorder_exit.h"
#include "tracer/stack/stack_names.h"
#include "tracer/stack/stack_walk.h"
#include "tracer/trace/detail.h"

enum {
	MAX_FRAMES = 1024,
	OUTERMOST_FRAME = 256, /* bytes, which an unwinder may look at */
};

static void put_text(GString *detail, const char *key, enum token kind, const char *text)
{
	detail_put(detail, TOKEN_KEY, key);
	detail_put(detail, kind, text);
}

static void put_number(GString *detail, const char *key, uint32_t number)
{
	detail_put(detail, TOKEN_KEY, key);
	detail_put_number(detail, number);
}

static void put_names(GString *detail, struct thread *thread, const struct unwound *unwound)
{
	g_autoptr(GArray) frames = stack_names_of_frame(thread, unwound);

	for (guint i = 0; i < frames->len; i++) {
		const struct stack_frame *frame = &g_array_index(frames, struct stack_frame, i);

		detail_put(detail, TOKEN_RECORD, "");
		put_text(detail, "function", TOKEN_STRING, frame->function);
		put_text(detail, "module", TOKEN_STRING, frame->module);
		if (frame->file) {
			put_text(detail, "file", TOKEN_STRING, frame->file);
			put_number(detail, "line", frame->line);
		}
		if (frame->has_il_offset)
			put_number(detail, "il_offset", frame->il_offset);
		if (frame->is_inlined)
			put_text(detail, "inlined", TOKEN_LITERAL, "true");
		detail_put(detail, TOKEN_END, "");
	}
}

GHashTable *callers_new_cache(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_bytes_unref);
}

/* A place in a file is known by where ctrace has that byte of it. */
static void put_frame(GString *detail, GHashTable *cache, struct thread *thread,
		      const struct unwound *frame)
{
	const struct loaded_module *loaded =
		loaded_modules_find(thread->space->injected->modules, frame->pc - 1);
	size_t start = detail->len, size;
	uint64_t available;

	if (!loaded || loaded_modules_is_generated(loaded) || !frame->is_return_address ||
	    frame->is_signal_return)
		return put_names(detail, thread, frame);
	void *key = (void *)code_bytes(loaded->module->image->code.texts,
				       frame->pc - 1 - loaded->bias, &available);
	GBytes *known = g_hash_table_lookup(cache, key);

	if (known) {
		const char *tokens = g_bytes_get_data(known, &size);

		g_string_append_len(detail, tokens, (gssize)size);
		return;
	}
	put_names(detail, thread, frame);
	if (key)
		g_hash_table_insert(cache, key,
				    g_bytes_new(detail->str + start, detail->len - start));
}

static GArray *unwind(struct thread *thread, bool is_at_entry, unsigned most)
{
	const struct stream *stream = &thread->stream;
	g_autoptr(GBytes) stack = NULL;
	struct regs regs;
	size_t size;

	if (stream->regs_at_site) {
		regs = *stream->regs_at_site;
	} else {
		const uint8_t *copy =
			copies_find(&stream->copies, stream->site_sp - recorder_frame_size, &size);

		if (size < recorder_frame_size)
			return NULL;
		g_autofree uint64_t *frame = g_memdup2(copy, recorder_frame_size);

		regs = recorder_regs_of_frame(frame, stream->site_sp);
		stack = g_bytes_new_static(copy + recorder_frame_size, size - recorder_frame_size);
	}
	regs_set_pc(&regs, position_of(thread->space->injected, regs_pc(&regs)).addr);
	return stack_walk_copy(thread, &regs, stack, is_at_entry, most);
}

void callers_put(GString *detail, GHashTable *cache, struct thread *thread, unsigned own_frames)
{
	unsigned most = MAX_FRAMES + own_frames;
	g_autoptr(GArray) frames = unwind(thread, own_frames, most + 1);
	struct ring *ring = thread->stream.ring;

	if (!frames || !frames->len)
		return;
	bool is_cut = frames->len > most || unwind_is_cut(frames);

	if (ring && thread->stream.regs_at_site)
		ring->header->words[WORD_STACK_END] =
			g_array_index(frames, struct unwound, frames->len - 1).sp + OUTERMOST_FRAME;
	if (ring && unwind_is_cut(frames))
		ring->header->words[WORD_STACK_END] = 0;
	put_text(detail, "stack", TOKEN_LIST, "");
	for (guint i = own_frames; i < MIN(frames->len, most); i++)
		put_frame(detail, cache, thread, &g_array_index(frames, struct unwound, i));
	detail_put(detail, TOKEN_END, is_cut ? "..." : "");
}
