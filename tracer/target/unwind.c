#include "tracer/target/unwind.h"

#include <libunwind-ptrace.h>

struct unwinder {
	unw_addr_space_t space;
};

struct unwinder *unwind_new(void)
{
	struct unwinder *unwinder = g_new(struct unwinder, 1);

	unwinder->space = unw_create_addr_space(&_UPT_accessors, 0);
	unw_set_caching_policy(unwinder->space, UNW_CACHE_GLOBAL);
	return unwinder;
}

void unwind_free(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	unw_destroy_addr_space(unwinder->space);
	g_free(unwinder);
}

GArray *unwind_stack(struct unwinder *unwinder, int tid, unsigned max_frames)
{
	GArray *frames = g_array_new(false, false, sizeof(struct unwound));
	void *thread = _UPT_create(tid);
	unw_cursor_t cursor;
	unw_word_t pc, sp;

	for (bool more = !unw_init_remote(&cursor, unwinder->space, thread);
	     more && frames->len<max_frames; more = unw_step(&cursor)> 0) {
		if (unw_get_reg(&cursor, UNW_REG_IP, &pc) || unw_get_reg(&cursor, UNW_REG_SP, &sp))
			break;
		struct unwound frame = { pc, sp, frames->len && unw_is_signal_frame(&cursor) <= 0 };

		g_array_append_val(frames, frame);
	}
	_UPT_destroy(thread);
	return frames;
}
