#include "tracer/target/unwind.h"

#include <libunwind-ptrace.h>
#include <string.h>

#include "tracer/target/proc/memory.h"

enum {
	PAGE = 4096,
	CACHED_PAGES = 8,
	/* No process maps this, so a search table can be made to appear there. */
	TABLE_ADDR = 8,
};

struct page {
	uint64_t addr; /* 0 when empty */
	uint8_t bytes[PAGE];
};

struct unwinder {
	unw_addr_space_t space;
	int memory;
	unwind_finder *find;
	unwind_rule_finder *find_rule;
	const void *context;
	void *thread;
	const struct regs *regs; /* NULL once a rule has given `caller` */
	unw_word_t caller[FRAME_RULE_REGISTERS];
	struct page pages[CACHED_PAGES];
	const uint8_t *copy;
	uint64_t copy_addr;
	gsize copy_size;
	bool is_cut;
};

/* libunwind exports this for callers with tables of their own, but declares it in no header. */
int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t space, unw_word_t pc, unw_dyn_info_t *table,
				       unw_proc_info_t *info, int needs_unwind_info, void *context);

/* The table has one row, of two zero offsets: from `pc`, and from the entry that was found. */
static int find_entry(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *info,
		      int needs_unwind_info, void *context)
{
	const struct unwinder *unwinder = context;
	unw_dyn_info_t table = {
		.start_ip = pc,
		.end_ip = pc + 1,
		.format = UNW_INFO_FORMAT_IP_OFFSET,
		.u.rti = { .segbase = unwinder->find(unwinder->context, pc),
			   .table_len = 1,
			   .table_data = TABLE_ADDR },
	};

	if (!table.u.rti.segbase)
		return -UNW_ENOINFO;
	return UNW_OBJ(dwarf_search_unwind_table)(space, pc, &table, info, needs_unwind_info,
						  context);
}

static int read_word(unw_addr_space_t space G_GNUC_UNUSED, unw_word_t addr, unw_word_t *word,
		     int is_write, void *context)
{
	struct unwinder *unwinder = context;
	struct page *page = &unwinder->pages[addr / PAGE % CACHED_PAGES];
	uint64_t start = addr - addr % PAGE;

	unwinder->is_cut |= addr - REGS_UNKNOWN / 2 < REGS_UNKNOWN;
	if (is_write || (!start && addr != TABLE_ADDR))
		return -UNW_EINVAL;
	*word = 0;
	if (addr == TABLE_ADDR)
		return 0;
	if (addr - unwinder->copy_addr < unwinder->copy_size &&
	    addr - unwinder->copy_addr + sizeof(*word) <= unwinder->copy_size) {
		memcpy(word, unwinder->copy + (addr - unwinder->copy_addr), sizeof(*word));
		return 0;
	}
	if (addr % PAGE > PAGE - sizeof(*word))
		return memory_read(unwinder->memory, addr, word, sizeof(*word)) ? 0 : -UNW_EINVAL;
	if (page->addr != start)
		page->addr = memory_read(unwinder->memory, start, page->bytes, PAGE) ? start : 0;
	memcpy(word, page->bytes + addr % PAGE, sizeof(*word));
	return page->addr ? 0 : -UNW_EINVAL;
}

static int read_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *word,
			 int is_write, void *context)
{
	const struct unwinder *unwinder = context;

	if (!unwinder->regs) {
		*word = (unsigned)number < FRAME_RULE_REGISTERS ? unwinder->caller[number] : 0;
		return 0;
	}
	if ((unsigned)number >= regs_columns.count)
		return _UPT_access_reg(space, number, word, is_write, unwinder->thread);
	uint8_t bytes[REGS_WIDEST];

	regs_read_numbered((int)unwinder->regs->tid, unwinder->regs, number, bytes);
	memcpy(word, bytes, sizeof(*word));
	return 0;
}

static int find_no_list(unw_addr_space_t space G_GNUC_UNUSED, unw_word_t *addr G_GNUC_UNUSED,
			void *context G_GNUC_UNUSED)
{
	return -UNW_ENOINFO;
}

static void keep_entry(unw_addr_space_t space G_GNUC_UNUSED, unw_proc_info_t *info G_GNUC_UNUSED,
		       void *context G_GNUC_UNUSED)
{
}

struct unwinder *unwind_new(int memory, unwind_finder *find, unwind_rule_finder *find_rule,
			    const void *context)
{
	struct unwinder *unwinder = g_new0(struct unwinder, 1);
	unw_accessors_t accessors = {
		.find_proc_info = find_entry,
		.put_unwind_info = keep_entry,
		.get_dyn_info_list_addr = find_no_list,
		.access_mem = read_word,
		.access_reg = read_register,
	};

	unwinder->space = unw_create_addr_space(&accessors, 0);
	unwinder->memory = memory;
	unwinder->find = find;
	unwinder->find_rule = find_rule;
	unwinder->context = context;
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

/* Starts the cursor afresh in the caller, inside the call instruction if there was one. */
static bool follow_rule(struct unwinder *unwinder, unw_cursor_t *cursor,
			const struct frame_rule *rule, const struct unwound *frame)
{
	unw_word_t words[FRAME_RULE_REGISTERS] = { 0 };

	for (int i = 0; i < (int)regs_columns.count; i++)
		/* On AArch64, libunwind would give the program counter for the link register. */
		if (regs_columns.needs_rules)
			read_register(unwinder->space, i, &words[i], false, unwinder);
		else
			unw_get_reg(cursor, i, &words[i]);
	uint64_t cfa = words[rule->cfa_register] + rule->cfa_offset;
	unsigned link = rule->is_signal_return ? regs_columns.pc : regs_columns.return_address;
	bool is_live = rule->has_live_link && link != regs_columns.pc && !frame->is_return_address;

	if ((!rule->saved_at[link] && !is_live) ||
	    (cfa + is_live <= words[regs_columns.sp] && !rule->is_signal_return))
		return false;
	words[regs_columns.sp] = cfa;
	for (int i = 0; i < (int)regs_columns.count; i++)
		if (rule->saved_at[i] &&
		    read_word(unwinder->space, cfa + rule->saved_at[i], &words[i], false, unwinder))
			return false;
	words[regs_columns.pc] = regs_strip(words[link]);
	if (!rule->is_signal_return && !words[regs_columns.pc]--)
		return false;
	memcpy(unwinder->caller, words, sizeof(words));
	unwinder->regs = NULL;
	return !unw_init_remote(cursor, unwinder->space, unwinder);
}

static bool find_rule(struct unwinder *unwinder, const struct unwound *frame, bool is_at_entry,
		      struct frame_rule *rule)
{
	int64_t pushed = -(int64_t)regs_entry_sp(0);
	uint8_t byte;

	/* A call through a bad pointer faults before anything else is pushed. */
	if (is_at_entry ||
	    (!frame->is_return_address && !memory_read(unwinder->memory, frame->pc, &byte, 1))) {
		*rule = (struct frame_rule){ regs_columns.sp, pushed, .has_live_link = true };
		rule->saved_at[regs_columns.return_address] = -pushed;
		return true;
	}
	return unwinder->find_rule(unwinder->context, frame, rule);
}

GArray *unwind_stack(struct unwinder *unwinder, int tid, const struct regs *regs, GBytes *stack,
		     bool is_at_entry, unsigned max_frames)
{
	GArray *frames = g_array_new(false, false, sizeof(struct unwound));
	struct frame_rule rule = { 0 };
	unw_cursor_t cursor;
	unw_word_t pc, sp;

	unwinder->thread = _UPT_create(tid);
	unwinder->regs = regs;
	unwinder->copy_addr = regs_sp(regs) & -sizeof(uint64_t);
	unwinder->copy_size = 0;
	unwinder->is_cut = false;
	unwinder->copy = stack ? g_bytes_get_data(stack, &unwinder->copy_size) : NULL;
	for (int i = 0; i < CACHED_PAGES; i++)
		unwinder->pages[i].addr = 0;
	bool has_frame = !unw_init_remote(&cursor, unwinder->space, unwinder), is_by_rule = false;

	while (has_frame && frames->len != max_frames &&
	       !unw_get_reg(&cursor, regs_columns.pc, &pc) &&
	       !unw_get_reg(&cursor, regs_columns.sp, &sp)) {
		unwinder->is_cut |= pc + 1 - REGS_UNKNOWN < 2 ||
				    (stack && sp - unwinder->copy_addr > unwinder->copy_size);
		if (unwinder->is_cut)
			break;
		/* libunwind says so once it has stepped through the signal's frame. */
		bool was_interrupted = is_by_rule ? rule.is_signal_return
						  : frames->len && unw_is_signal_frame(&cursor) > 0;
		struct unwound frame = { pc + (is_by_rule && !was_interrupted), sp,
					 frames->len && !was_interrupted, false, false };

		if (was_interrupted)
			g_array_index(frames, struct unwound, frames->len - 1).is_signal_return =
				true;
		is_by_rule = find_rule(unwinder, &frame, is_at_entry && !frames->len, &rule);
		g_array_append_val(frames, frame);
		has_frame = is_by_rule ? follow_rule(unwinder, &cursor, &rule, &frame)
				       : unw_step(&cursor) > 0;
	}
	if (frames->len)
		g_array_index(frames, struct unwound, frames->len - 1).is_cut = unwinder->is_cut;
	_UPT_destroy(unwinder->thread);
	return frames;
}
