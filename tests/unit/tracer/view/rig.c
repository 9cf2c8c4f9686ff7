#include "tests/unit/tracer/view/rig.h"

#include <check.h>
#include <string.h>
#include <unistd.h>

const struct function rig_main = { "main", "app", 0x1100, .index = 0 };
const struct function rig_job = { "job", "app", 0x1200, .index = 1 };
const struct function rig_dist = { "geo_dist", "libgeo.so", 0x1a2b, 700, .in_library = true };
const struct function rig_hostile = { "a\"\n\x7f\xc2\x9b\xff", "\033m", 0x10, 2,
				      .in_library = true };

void rig_start(struct rig *rig, rig_view *view, struct view_options options)
{
	int fds[2];

	ck_assert_int_eq(pipe(fds), 0);
	*rig = (struct rig){
		.output = output_new(fds[1], false),
		.tasks = { { 4312, 4312, .name = "app" }, { 4312, 4315, .name = "app" } },
		.task = &rig->tasks[0],
		.read_fd = fds[0],
	};
	if (view)
		rig->sink = view(rig->output, &options);
}

static void *read_to_end(void *data)
{
	const struct rig *rig = data;
	GString *text = g_string_new(NULL);
	char block[4096];
	ssize_t len;

	while ((len = read(rig->read_fd, block, sizeof(block))) > 0)
		g_string_append_len(text, block, len);
	close(rig->read_fd);
	return g_string_free(text, false);
}

void rig_read(struct rig *rig)
{
	if (!rig->reader)
		rig->reader = g_thread_new(NULL, read_to_end, rig);
}

struct call rig_enter(struct rig *rig, const struct function *function, const struct call *parent,
		      uint64_t start_ns)
{
	struct call call = { .function = function, .id = ++rig->last_id, .start_ns = start_ns };

	call.depth = parent ? parent->depth + 1 : 0;
	rig->stats.calls++;
	if (rig->sink->enter)
		rig->sink->enter(rig->sink, rig->task, &call, parent);
	return call;
}

struct call rig_open(struct rig *rig, const struct function *function, uint64_t start_ns)
{
	struct call call = { .function = function, .id = ++rig->last_id, .start_ns = start_ns };

	call.was_open = true;
	if (rig->sink->enter)
		rig->sink->enter(rig->sink, rig->task, &call, NULL);
	return call;
}

void rig_leave(struct rig *rig, const struct call *call, uint64_t end_ns, enum how how)
{
	rig->sink->leave(rig->sink, rig->task, call, end_ns, how);
}

void rig_call(struct rig *rig, const struct function *function, const struct call *parent,
	      uint64_t duration_ns)
{
	struct call call = rig_enter(rig, function, parent, 0);

	rig_leave(rig, &call, duration_ns, HOW_RETURN);
}

void rig_notice(struct rig *rig, struct notice notice)
{
	rig->sink->notice(rig->sink, rig->task, &notice);
}

void rig_kill(struct rig *rig, int number)
{
	static const struct stack_frame stack[] = {
		{ .function = "geo_dist", .module = "libgeo.so" },
		{ .function = "main", .module = "app" },
	};

	rig_notice(rig, (struct notice){ NOTICE_EXIT, .signal = number, .stack = stack,
					 .stack_len = G_N_ELEMENTS(stack) });
}

char *rig_finish(struct rig *rig)
{
	if (rig->sink) {
		for (size_t i = 0; i < G_N_ELEMENTS(rig->tasks); i++)
			rig->sink->task_end(rig->sink, &rig->tasks[i]);
		rig->sink->finish(rig->sink, &rig->stats);
		rig->sink->free(rig->sink);
	}
	rig_read(rig);
	ck_assert(output_close(rig->output, NULL));
	return g_thread_join(rig->reader);
}

void rig_expect(struct rig *rig, const char *expected)
{
	g_autofree char *text = rig_finish(rig);

	ck_assert_str_eq(text, expected);
}

void rig_expect_start(struct rig *rig, const char *expected)
{
	g_autofree char *text = rig_finish(rig);
	g_autofree char *start = g_strndup(text, strlen(expected));
	g_autofree char *quoted = g_strdelimit(g_strdup(expected), "'", '"');

	ck_assert_str_eq(start, quoted);
}

unsigned rig_count(const char *text, const char *needle)
{
	size_t len = strlen(needle);
	unsigned count = 0;

	/* Under ASan, each strstr() would measure all the rest of the text. */
	for (; *text; text++)
		count += *text == *needle && strncmp(text, needle, len) == 0;
	return count;
}
