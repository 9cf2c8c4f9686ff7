/* Gives each goroutine and coroutine a task of its own, so that every task's calls nest. */
#include "tracer/trace/filter/filters.h"
#include "tracer/trace/relay.h"

/* A thread's own lane is in its task->view. Any other lasts as long as one root. */
struct lane {
	struct task task;
	uint32_t slot; /* of its goroutine */
	bool is_busy;
	bool has_ended; /* its thread has, and another may yet close its calls */
};

/* In call->view. */
struct passed {
	struct call call;
	struct lane *lane;
};

struct lanes {
	struct relay relay;
	GHashTable *busy_slots;
	GArray *spare_numbers; /* uint32_t, for coroutines */
	uint32_t last_number;
};

static struct lane *own_lane(struct task *task)
{
	struct lane *lane = task->view = task->view ?: g_new0(struct lane, 1);
	void *view = lane->task.view;

	lane->task = *task;
	lane->task.view = view;
	return lane;
}

static uint32_t take_number(struct lanes *lanes)
{
	GArray *spare = lanes->spare_numbers;
	uint32_t number =
		spare->len ? g_array_index(spare, uint32_t, spare->len - 1) : ++lanes->last_number;

	g_array_set_size(spare, spare->len - !!spare->len);
	return number;
}

/* A second root in one goroutine is the runtime's, on the thread's own stack. */
static struct lane *choose_lane(struct lanes *lanes, struct task *task)
{
	uint32_t slot = task->goroutine.slot;
	bool is_goroutine = slot && g_hash_table_add(lanes->busy_slots, GUINT_TO_POINTER(slot));
	struct lane *lane = own_lane(task);

	if (is_goroutine || lane->is_busy) {
		lane = g_new(struct lane, 1);
		*lane = (struct lane){ *task, is_goroutine ? slot : 0, .has_ended = true };
		lane->task.view = NULL;
		lane->task.lane_kind = is_goroutine ? LANE_GOROUTINE : LANE_COROUTINE;
		lane->task.lane = is_goroutine ? task->goroutine.id : take_number(lanes);
	}
	lane->is_busy = true;
	return lane;
}

static void release(struct lanes *lanes, struct lane *lane)
{
	if (lane->is_busy || !lane->has_ended)
		return;
	lanes->relay.next->task_end(lanes->relay.next, &lane->task);
	if (lane->task.lane_kind == LANE_COROUTINE)
		g_array_append_val(lanes->spare_numbers, (uint32_t){ lane->task.lane });
	g_hash_table_remove(lanes->busy_slots, GUINT_TO_POINTER(lane->slot));
	g_free(lane);
}

static void lanes_enter(struct sink *sink, struct task *task, struct call *call,
			const struct call *parent)
{
	struct passed *outer = parent ? (struct passed *)parent->view : NULL;
	struct passed *passed = g_new(struct passed, 1);
	struct lane *lane = outer ? outer->lane : choose_lane((struct lanes *)sink, task);

	*passed = (struct passed){ *call, lane };
	call->view = (uintptr_t)passed;
	if (lane == task->view)
		own_lane(task);
	lane->task.detail = task->detail;
	relay_enter(sink, &lane->task, &passed->call, outer ? &outer->call : NULL);
	lane->task.detail = NULL;
}

static void lanes_leave(struct sink *sink, struct task *task, const struct call *call,
			uint64_t end_ns, enum how how)
{
	g_autofree struct passed *passed = (struct passed *)call->view;
	struct lane *lane = passed->lane;
	struct call ended = *call;

	ended.view = passed->call.view;
	if (lane == task->view)
		own_lane(task);
	lane->task.detail = task->detail;
	relay_leave(sink, &lane->task, &ended, end_ns, how);
	lane->task.detail = NULL;
	lane->is_busy = call->depth;
	release((struct lanes *)sink, lane);
}

static void lanes_notice(struct sink *sink, struct task *task, const struct notice *notice)
{
	struct sink *next = ((struct relay *)sink)->next;

	next->notice(next, &own_lane(task)->task, notice);
}

static void lanes_task_end(struct sink *sink, struct task *task)
{
	struct lane *lane = own_lane(task);

	task->view = NULL;
	lane->has_ended = true;
	release((struct lanes *)sink, lane);
}

static void lanes_free(struct sink *sink)
{
	g_hash_table_unref(((struct lanes *)sink)->busy_slots);
	g_array_unref(((struct lanes *)sink)->spare_numbers);
	g_free(sink);
}

struct sink *lanes_new(struct sink *next)
{
	struct lanes *lanes = g_new0(struct lanes, 1);
	struct sink *sink = &lanes->relay.sink;

	relay_init(&lanes->relay, next);
	lanes->busy_slots = g_hash_table_new(NULL, NULL);
	lanes->spare_numbers = g_array_new(false, false, sizeof(uint32_t));
	sink->enter = lanes_enter;
	sink->leave = lanes_leave;
	sink->notice = lanes_notice;
	sink->task_end = lanes_task_end;
	sink->free = lanes_free;
	return sink;
}
