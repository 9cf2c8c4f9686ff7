#include "tracer/view/explore/explorer.h"

#include "tracer/trace/filter/filters.h"
#include "tracer/view/explore/boxes.h"
#include "tracer/view/explore/heap_curve.h"
#include "tracer/view/explore/page.h"
#include "tracer/view/text/jsonl.h"

enum {
	/* Of events, at about two for a call. So many take about a twentieth of a second. */
	QUICK_SIZE = 3 << 19,
	TIMELINE_BYTES = 4 << 20,
	GLIMPSE_PIXELS = 3,
};

/* Counts a range. */
struct count {
	struct sink sink;
	struct explorer *explorer;
	struct range_of_time range;
	struct census *census;
	struct heap_curve *curve;
	char *estimate; /* these two are JSON, and NULL until they are known */
	char *exact;
	GThread *thread;
	gint is_unwanted;
};

struct explorer {
	struct recording *recording;
	int fd;
	uint64_t length_ns;
	struct count *whole;
	struct count *latest; /* of any other range */
};

static const struct stretch *stretch_at(const struct explorer *explorer, guint index)
{
	return &g_array_index(explorer->recording->stretches, struct stretch, index);
}

static void finish_nothing(struct sink *sink G_GNUC_UNUSED, const struct stats *stats G_GNUC_UNUSED)
{
}

/* Its own, since a duplicate would share its place in the file. */
static FILE *open_file(const struct explorer *explorer)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", explorer->fd);

	return fopen(path, "re");
}

/* `range` is by the events' clock. False if the file is damaged there. */
static bool read_part(const struct explorer *explorer, FILE *file, struct sink *sink,
		      struct range_of_time range, struct replay_part part, bool keeps_starts)
{
	struct replay_options options = { { sink, .max_depth = UINT32_MAX },
					  .from = { BOUND_OF_CLOCK, range.from_ns },
					  .to = { BOUND_OF_CLOCK, range.to_ns },
					  .keeps_starts = keeps_starts };
	g_autoptr(GError) error = NULL;

	return file && replay_part(explorer->recording, file, &options, part,
				   &(struct replay_findings){ 0 }, &error);
}

static bool is_whole(const struct explorer *explorer, struct range_of_time range)
{
	return !range.from_ns && range.to_ns >= explorer->length_ns;
}

static struct range_of_time by_clock(const struct explorer *explorer, struct range_of_time range)
{
	uint64_t start_ns = explorer->recording->start_ns;

	return (struct range_of_time){ range.from_ns ? start_ns + range.from_ns : 0,
				       range.to_ns < explorer->length_ns ? start_ns + range.to_ns
									 : UINT64_MAX };
}

/* The indexes of the stretches that overlap the range, and their size. */
static GArray *find_stretches(const struct explorer *explorer, struct range_of_time range,
			      uint64_t *size)
{
	GArray *found = g_array_new(false, false, sizeof(guint));

	*size = 0;
	for (guint i = 0; i < explorer->recording->stretches->len; i++) {
		const struct stretch *stretch = stretch_at(explorer, i);

		if (stretch->first_ns > range.to_ns || stretch->last_ns < range.from_ns)
			continue;
		g_array_append_val(found, i);
		*size += stretch->size;
	}
	return found;
}

static struct range_of_time clip(const struct stretch *stretch, struct range_of_time range)
{
	return (struct range_of_time){ MAX(stretch->first_ns, range.from_ns),
				       MIN(stretch->last_ns, range.to_ns) };
}

static int widest_first(const void *left, const void *right, void *explorer)
{
	const struct stretch *a = stretch_at(explorer, *(const guint *)left),
			     *b = stretch_at(explorer, *(const guint *)right);
	uint64_t a_ns = a->last_ns - a->first_ns, b_ns = b->last_ns - b->first_ns;

	return (a_ns < b_ns) - (a_ns > b_ns);
}

/* The least width of the stretches that there is time to read whole. */
static uint64_t find_wide(struct explorer *explorer, const GArray *found)
{
	g_autoptr(GArray) order = g_array_copy((GArray *)found);
	uint64_t size = 0;

	g_array_sort_with_data(order, widest_first, explorer);
	for (guint i = 0; i < order->len; i++) {
		const struct stretch *stretch =
			stretch_at(explorer, g_array_index(order, guint, i));

		size += stretch->size;
		if (size > QUICK_SIZE / 2)
			return stretch->last_ns - stretch->first_ns + 1;
	}
	return 0;
}

/* Reads the stretches that take most room, and of the rest only a checkpoint every few pixels. */
static bool sketch(struct explorer *explorer, FILE *file, const GArray *found,
		   struct range_of_time range, struct boxes *boxes, struct sink *sink)
{
	uint64_t step_ns = GLIMPSE_PIXELS * boxes->least_ns,
		 wide_ns = MAX(find_wide(explorer, found), step_ns);
	const guint *all = (const guint *)found->data;
	bool is_good = true;

	for (guint i = 0, next; i < found->len; i = next) {
		const struct stretch *stretch = stretch_at(explorer, all[i]), *later = NULL;
		bool is_wide = stretch->last_ns - stretch->first_ns >= wide_ns;
		struct range_of_time part = clip(stretch, range);

		for (next = i + 1; next < found->len; next++) {
			later = stretch_at(explorer, all[next]);
			if (is_wide || later->first_ns > part.from_ns + step_ns ||
			    later->last_ns - later->first_ns >= wide_ns)
				break;
		}
		if (later)
			part.to_ns = MAX(part.to_ns, next < found->len ? later->first_ns
								       : clip(later, range).to_ns);
		boxes->glimpse_ns = is_wide ? 0 : part.from_ns;
		is_good &= read_part(explorer, file, sink, part,
				     (struct replay_part){ all[i], all[i] + 1, !is_wide }, true);
	}
	return is_good;
}

void explorer_timeline(struct explorer *explorer, struct range_of_time range, unsigned width,
		       GString *text)
{
	struct boxes *boxes =
		boxes_new((range.to_ns - range.from_ns) / MAX(width, 1), TIMELINE_BYTES);
	struct range_of_time times = by_clock(explorer, range);
	FILE *file = open_file(explorer);
	uint64_t size;
	g_autoptr(GArray) found = find_stretches(explorer, times, &size);

	boxes->sink.finish = finish_nothing;
	struct sink *lanes = lanes_new(&boxes->sink);
	bool is_good =
		size <= QUICK_SIZE || found->len < 2
			? read_part(explorer, file, lanes, times, (struct replay_part){ 0 }, true)
			: sketch(explorer, file, found, times, boxes, lanes);

	boxes_append_json(text, boxes, explorer->recording->start_ns);
	g_string_append_printf(
		g_string_truncate(text, text->len - 1), ",\"isSketch\":%s,\"isDamaged\":%s}",
		size > QUICK_SIZE && found->len > 1 ? "true" : "false", is_good ? "false" : "true");
	lanes->free(lanes);
	boxes_free(boxes);
	if (file)
		fclose(file);
}

static void count_enter(struct sink *sink, struct task *task, struct call *call,
			const struct call *parent)
{
	struct sink *census = &((struct count *)sink)->census->sink;

	census->enter(census, task, call, parent);
}

static void count_leave(struct sink *sink, struct task *task, const struct call *call,
			uint64_t end_ns, enum how how)
{
	struct sink *census = &((struct count *)sink)->census->sink;

	census->leave(census, task, call, end_ns, how);
}

static void count_heap(struct sink *sink, const struct heap_event *event)
{
	heap_curve_add(((struct count *)sink)->curve, event);
}

static bool count_tick(struct sink *sink, uint64_t now_ns G_GNUC_UNUSED)
{
	return !g_atomic_int_get(&((struct count *)sink)->is_unwanted);
}

static char *take_figures(struct count *count, double scale, bool is_good)
{
	uint64_t origin_ns = count->explorer->recording->start_ns;
	json_t *figures = page_figures(count->census, origin_ns, scale);
	GString *text = g_string_new(NULL);

	json_object_set_new(figures, "isEstimate", json_boolean(count->census->times_open_calls));
	json_object_set_new(figures, "isDamaged", json_boolean(!is_good));
	if (!count->census->times_open_calls && is_whole(count->explorer, count->range))
		json_object_set_new(figures, "heap", heap_curve_json(count->curve, origin_ns));
	jsonl_append(text, figures);
	g_clear_pointer(&count->census, census_free);
	g_clear_pointer(&count->curve, heap_curve_free);
	return g_string_free(text, false);
}

static void *count_exactly(void *data)
{
	struct count *count = data;
	FILE *file = open_file(count->explorer);

	count->census = census_new();
	count->curve = heap_curve_new();
	bool is_good = read_part(count->explorer, file, &count->sink,
				 by_clock(count->explorer, count->range), (struct replay_part){ 0 },
				 false);

	g_atomic_pointer_set(&count->exact, take_figures(count, 1, is_good));
	if (file)
		fclose(file);
	return NULL;
}

/* From stretches at even steps of time. */
static void estimate(struct count *count, const GArray *found, uint64_t size)
{
	const struct explorer *explorer = count->explorer;
	struct range_of_time range = by_clock(explorer, count->range);
	uint64_t wanted = MAX(1, QUICK_SIZE / (size / found->len + 1)), read_ns = 1;
	uint64_t length_ns = MIN(count->range.to_ns, explorer->length_ns) - count->range.from_ns;
	uint64_t due_ns =
		explorer->recording->start_ns + count->range.from_ns + length_ns / wanted / 2;
	FILE *file = open_file(explorer);
	bool is_good = true;

	count->census = census_new();
	count->curve = heap_curve_new();
	count->census->times_open_calls = true;
	for (guint i = 0; i < found->len; i++) {
		guint index = g_array_index(found, guint, i);
		struct range_of_time part = clip(stretch_at(explorer, index), range);

		if (part.to_ns < due_ns && (i + 1 < found->len || read_ns > 1))
			continue;
		is_good &= read_part(explorer, file, &count->sink, part,
				     (struct replay_part){ index, index + 1, false }, false);
		read_ns += part.to_ns - part.from_ns;
		due_ns = MAX(due_ns + length_ns / wanted, part.to_ns + 1);
	}
	count->estimate = take_figures(count, (double)length_ns / (double)read_ns, is_good);
	if (file)
		fclose(file);
}

static struct count *start_count(struct explorer *explorer, struct range_of_time range)
{
	struct count *count = g_new(struct count, 1);
	uint64_t size;
	g_autoptr(GArray) found = find_stretches(explorer, by_clock(explorer, range), &size);

	*count = (struct count){ sink_idle, explorer, .range = range };
	count->sink.enter = count_enter;
	count->sink.leave = count_leave;
	count->sink.heap = count_heap;
	count->sink.tick = count_tick;
	count->sink.finish = finish_nothing;
	if (size <= 2 * QUICK_SIZE) {
		count_exactly(count);
		return count;
	}
	estimate(count, found, size);
	count->thread = g_thread_new("count", count_exactly, count);
	return count;
}

static void free_count(struct count *count)
{
	g_atomic_int_set(&count->is_unwanted, true);
	g_clear_pointer(&count->thread, g_thread_join);
	g_free(count->estimate);
	g_free(count->exact);
	g_free(count);
}

void explorer_figures(struct explorer *explorer, struct range_of_time range, GString *text)
{
	struct count **count = is_whole(explorer, range) ? &explorer->whole : &explorer->latest;

	if (count == &explorer->latest && *count &&
	    memcmp(&(*count)->range, &range, sizeof(range)) != 0)
		g_clear_pointer(count, free_count);
	*count = *count ?: start_count(explorer, range);
	g_string_append(text,
			(const char *)g_atomic_pointer_get(&(*count)->exact) ?: (*count)->estimate);
}

void explorer_meta(struct explorer *explorer, GString *text)
{
	const struct recording *recording = explorer->recording;
	json_t *functions = json_object();
	struct stats stats = recording->stats;

	stats.omissions = recording->omissions;
	for (guint i = 0; i < recording->functions->len; i++)
		page_add_function(functions, replay_function(recording, i));
	jsonl_append(text, page_meta(functions, &stats, explorer->length_ns,
				     recording->epoch_ns ? recording->epoch_ns + recording->start_ns
							 : 0));
}

struct explorer *explorer_new(struct recording *recording, int fd)
{
	struct explorer explorer = { recording, .fd = fd };
	uint64_t last_ns = 0;

	for (guint i = 0; i < recording->stretches->len; i++)
		last_ns = MAX(last_ns, stretch_at(&explorer, i)->last_ns);
	explorer.length_ns = last_ns - MIN(recording->start_ns, last_ns);
	return g_memdup2(&explorer, sizeof(explorer));
}

void explorer_free(struct explorer *explorer)
{
	g_clear_pointer(&explorer->whole, free_count);
	g_clear_pointer(&explorer->latest, free_count);
	g_free(explorer);
}
