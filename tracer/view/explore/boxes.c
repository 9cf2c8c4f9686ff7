#include "tracer/view/explore/boxes.h"

#include "tracer/view/text/format.h"
#include "tracer/view/text/jsonl.h"
#include "tracer/view/tree/details.h"

enum {
	MOST_ROWS = 64,
	MOST_LANES = 300,
	BOX_BYTES = 30,
	LONGEST_TEXT = 400,
	LONGEST_WITH_STACK = 1200,
	MIXED = -1,
};

struct box {
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t duration_ns;
	uint64_t blocked_ns;
	uint64_t calls; /* 0 if it was only glimpsed, and once */
	uint64_t glimpse_ns; /* when that was */
	int64_t function;
	char *text;
};

struct box_lane {
	char *key;
	struct task task;
	GArray *rows[MOST_ROWS];
	char *entries[MOST_ROWS]; /* the details of the open calls */
	uint64_t busy_ns;
};

static void clear_box(void *box)
{
	g_free(((struct box *)box)->text);
}

static void free_lane(void *data)
{
	struct box_lane *lane = data;

	for (int i = 0; i < MOST_ROWS; i++) {
		g_clear_pointer(&lane->rows[i], g_array_unref);
		g_free(lane->entries[i]);
	}
	g_free(lane->key);
	g_free(lane);
}

static struct box_lane *lane_of(struct boxes *boxes, struct task *task)
{
	if (task->view)
		return task->view;
	char *key = g_strdup_printf("%d/%d/%" G_GUINT64_FORMAT, task->pid, task->lane_kind,
				    task->lane_kind ? task->lane : (uint64_t)task->tid);
	struct box_lane *lane = g_hash_table_lookup(boxes->lanes, key);

	if (!lane) {
		lane = g_new0(struct box_lane, 1);
		lane->key = g_steal_pointer(&key);
		g_hash_table_insert(boxes->lanes, lane->key, lane);
	}
	g_free(key);
	lane->task = *task;
	return task->view = lane;
}

static void boxes_enter(struct sink *sink, struct task *task, struct call *call,
			const struct call *parent G_GNUC_UNUSED)
{
	struct box_lane *lane = lane_of((struct boxes *)sink, task);

	if (call->depth >= MOST_ROWS || (!task->detail && !lane->entries[call->depth]))
		return;
	g_free(lane->entries[call->depth]);
	lane->entries[call->depth] =
		task->detail ? g_memdup2(task->detail, detail_size(task->detail)) : NULL;
}

static void cut_text(GString *text, size_t most)
{
	if (text->len > most)
		g_string_append(g_string_truncate(text, most), "...");
}

char *boxes_describe(const struct task *task, const struct call *call)
{
	const struct box_lane *lane = task->view;
	const char *entry = lane && call->depth < MOST_ROWS ? lane->entries[call->depth] : NULL;

	if (!entry && !task->detail)
		return NULL;
	GString *text = g_string_new(NULL);

	details_append_arguments(text, entry,
				 details_replace_arguments(task->detail) ? task->detail : NULL);
	details_append_result(text, task->detail);
	if (!details_replace_arguments(task->detail))
		details_append_outputs(text, task->detail);
	details_append_call_place(text, entry);
	cut_text(text, LONGEST_TEXT);
	if (detail_find(entry, "stack"))
		details_append_stack(g_string_append_c(text, '\n'), "", entry, false);
	cut_text(text, LONGEST_WITH_STACK);
	return g_string_free(text, !text->len);
}

static uint64_t bytes_of(const struct box *box)
{
	return BOX_BYTES + (box->text ? strlen(box->text) + BOX_BYTES / 2 : 0);
}

static bool is_small(const struct boxes *boxes, const struct box *box)
{
	return box->calls > 1 || (box->calls && box->end_ns - box->start_ns < boxes->least_ns);
}

/* Adds the box to the one before it, if they belong together. */
static bool join(struct boxes *boxes, struct box *last, const struct box *box)
{
	/* It is one call, seen in two parts of the trace. */
	if (last->start_ns == box->start_ns && last->function == box->function &&
	    last->calls <= 1 && last->end_ns < box->end_ns) {
		last->calls = 1;
		last->end_ns = box->end_ns;
		last->duration_ns = box->duration_ns;
		return true;
	}
	if (!is_small(boxes, last) || !is_small(boxes, box) ||
	    box->start_ns > last->end_ns + boxes->least_ns)
		return false;
	boxes->bytes -= bytes_of(last) - BOX_BYTES;
	g_clear_pointer(&last->text, g_free);
	last->end_ns = box->end_ns;
	last->duration_ns += box->duration_ns;
	last->blocked_ns += box->blocked_ns;
	last->calls += box->calls;
	last->function = last->function == box->function ? box->function : MIXED;
	return true;
}

static void coarsen_row(struct boxes *boxes, GArray *row)
{
	struct box *all = (struct box *)row->data;
	guint count = 0;

	for (guint i = 0; i < row->len; i++) {
		struct box box = all[i];

		all[i].text = NULL;
		if (count && join(boxes, &all[count - 1], &box)) {
			boxes->bytes -= bytes_of(&box);
			g_free(box.text);
		} else {
			all[count++] = box;
		}
	}
	g_array_set_size(row, count);
}

static int busiest_first(const void *left, const void *right)
{
	const struct box_lane *a = left, *b = right;

	return (a->busy_ns < b->busy_ns) - (a->busy_ns > b->busy_ns) ?: strcmp(a->key, b->key);
}

/* The boxes of a lane that is too idle to be shown are dropped. */
static void coarsen(struct boxes *boxes)
{
	g_autoptr(GList) lanes = g_list_sort(g_hash_table_get_values(boxes->lanes), busiest_first);
	unsigned rank = 0;

	boxes->least_ns = MIN(boxes->least_ns, UINT64_MAX / 8) * 2 + 1;
	boxes->bytes = 0;
	for (const GList *at = lanes; at; at = at->next, rank++) {
		for (GArray **row = ((struct box_lane *)at->data)->rows, **end = row + MOST_ROWS;
		     row < end; row++) {
			for (guint i = 0; *row && i < (*row)->len; i++)
				boxes->bytes +=
					rank < MOST_LANES
						? bytes_of(&g_array_index(*row, struct box, i))
						: 0;
			if (rank >= MOST_LANES)
				g_clear_pointer(row, g_array_unref);
			else if (*row)
				coarsen_row(boxes, *row);
		}
	}
}

static void boxes_leave(struct sink *sink, struct task *task, const struct call *call,
			uint64_t end_ns, enum how how G_GNUC_UNUSED)
{
	struct boxes *boxes = (struct boxes *)sink;
	struct box_lane *lane = lane_of(boxes, task);
	struct box box = { call->start_ns,
			   end_ns,
			   call_duration(call, end_ns),
			   call->has_waits ? waits_sum(call->waits) : 0,
			   !boxes->glimpse_ns,
			   boxes->glimpse_ns,
			   call->function->index,
			   NULL };

	boxes->first_ns = MIN(boxes->first_ns, call->start_ns);
	boxes->last_ns = MAX(boxes->last_ns, end_ns);
	lane->busy_ns += call->depth ? 0 : end_ns - call->start_ns;
	if (call->depth >= MOST_ROWS)
		return;
	GArray *row = lane->rows[call->depth];

	if (!row) {
		row = lane->rows[call->depth] = g_array_new(false, false, sizeof(box));
		g_array_set_clear_func(row, clear_box);
	}
	if (row->len && join(boxes, &g_array_index(row, struct box, row->len - 1), &box))
		return;
	box.text = boxes_describe(task, call);
	g_array_append_val(row, box);
	for (boxes->bytes += bytes_of(&box);
	     boxes->bytes > boxes->most_bytes && boxes->least_ns < UINT64_MAX / 8;)
		coarsen(boxes);
}

/* A thread is usually named after it has started. */
static void boxes_task_end(struct sink *sink G_GNUC_UNUSED, struct task *task)
{
	struct box_lane *lane = g_steal_pointer(&task->view);

	if (lane)
		lane->task = *task;
}

struct boxes *boxes_new(uint64_t least_ns, uint64_t most_bytes)
{
	struct boxes boxes = { sink_idle,
			       g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_lane),
			       least_ns, most_bytes, .first_ns = UINT64_MAX };

	boxes.sink.enter = boxes_enter;
	boxes.sink.leave = boxes_leave;
	boxes.sink.task_end = boxes_task_end;
	boxes.sink.ignores_recursion = true;
	return g_memdup2(&boxes, sizeof(boxes));
}

void boxes_free(struct boxes *boxes)
{
	g_hash_table_unref(boxes->lanes);
	g_free(boxes);
}

/* Each box is its start since the one before, its length, function, calls, duration and waits. */
static void append_row(GString *text, const GArray *row, uint64_t before_ns)
{
	for (guint i = 0; row && i < row->len; i++) {
		const struct box *box = &g_array_index(row, struct box, i);
		uint64_t start_ns = MAX(box->calls ? box->start_ns : box->glimpse_ns, before_ns);
		const uint64_t numbers[] = {
			start_ns - before_ns, MAX(box->end_ns, start_ns) - start_ns,
			box->function + 1,    box->calls,
			box->duration_ns,     box->blocked_ns
		};

		g_string_append(text, i ? ",[" : "[");
		for (size_t j = 0; j < G_N_ELEMENTS(numbers); j++)
			format_number(g_string_append(text, j ? "," : ""), numbers[j]);
		if (box->text)
			jsonl_append(g_string_append_c(text, ','), jsonl_string(box->text));
		g_string_append_c(text, ']');
		before_ns = start_ns;
	}
}

void boxes_append_json(GString *text, const struct boxes *boxes, uint64_t origin_ns)
{
	g_autoptr(GList) lanes = g_list_sort(g_hash_table_get_values(boxes->lanes), busiest_first);
	unsigned count = 0;

	g_string_append(text, "{\"lanes\":[");
	for (const GList *at = lanes; at && count < MOST_LANES; at = at->next) {
		const struct box_lane *lane = at->data;
		g_autofree char *name = format_task(&lane->task);
		int rows = MOST_ROWS;

		while (rows && !lane->rows[rows - 1])
			rows--;
		g_string_append_printf(text, "%s{\"key\":\"%s\",\"name\":", count++ ? "," : "",
				       lane->key);
		jsonl_append(text, jsonl_string(name));
		g_string_append(text, ",\"rows\":[");
		for (int i = 0; i < rows; i++) {
			append_row(g_string_append(text, i ? ",[" : "["), lane->rows[i], origin_ns);
			g_string_append_c(text, ']');
		}
		g_string_append(text, "]}");
	}
	g_string_append_printf(text, "],\"moreLanes\":%u,\"least\":%" G_GUINT64_FORMAT "}",
			       g_hash_table_size(boxes->lanes) - count, boxes->least_ns);
}
