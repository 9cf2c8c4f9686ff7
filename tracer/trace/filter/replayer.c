#include "tracer/trace/filter/replayer.h"

void replayer_init(struct replayer *replayer, struct sink *next, bool wants_raw_times)
{
	relay_init(&replayer->relay, next);
	replayer->relay.sink.ignores_recursion = true;
	replayer->calls = (struct calls){ .sink = next,
					  .max_depth = UINT32_MAX,
					  .wants_raw_times = wants_raw_times };
	replayer->stacks = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)stack_free);
}

void replayer_clear(struct replayer *replayer)
{
	g_hash_table_unref(replayer->stacks);
}

void replayer_release(struct replayer *replayer, struct held_task *task)
{
	if (--task->references)
		return;
	replayer->relay.next->task_end(replayer->relay.next, &task->task);
	g_free(task);
}

void replayer_pass_notice(struct replayer *replayer, struct held_task *task,
			  const struct notice *notice)
{
	replayer->relay.next->notice(replayer->relay.next, &task->task, notice);
}

void replayer_drop(struct replayer *replayer, struct held_event *event)
{
	g_free(event->detail);
	replayer_release(replayer, event->task);
}

void replayer_replay(struct replayer *replayer, struct held_event *event)
{
	void *key = GSIZE_TO_POINTER(event->root);
	struct stack *stack = g_hash_table_lookup(replayer->stacks, key);
	struct task *task = &event->task->task;

	task->overhead_ns = event->overhead_ns;
	task->waited = event->waited;
	task->goroutine = event->goroutine;
	task->detail = event->detail;
	if (!event->is_leave) {
		if (!stack)
			g_hash_table_insert(replayer->stacks, key, stack = g_new0(struct stack, 1));
		if (stack_push(stack, &replayer->calls, task, event->function, event->ts_ns,
			       event->was_open))
			stack->top->sp = event->depth;
		/* It stands for calls that were not seen. */
		replayer->calls.open_count +=
			event->function->is_inlined && !event->was_open && stack->top->is_shown;
	} else if (stack && stack->top->sp == event->depth) {
		stack_pop(stack, &replayer->calls, task, event->ts_ns, event->how);
		if (!stack->len)
			g_hash_table_remove(replayer->stacks, key);
	}
	task->detail = NULL;
	replayer_drop(replayer, event);
}

void replayer_close_all(struct replayer *replayer, struct held_task *task, uint64_t ts_ns)
{
	GHashTableIter stacks;
	gpointer stack;

	for (g_hash_table_iter_init(&stacks, replayer->stacks);
	     g_hash_table_iter_next(&stacks, NULL, &stack);)
		while (stack_top(stack))
			stack_pop(stack, &replayer->calls, &task->task, ts_ns, HOW_EXIT);
	g_hash_table_remove_all(replayer->stacks);
}

void replayer_on_notice(struct sink *sink, struct task *task, const struct notice *notice)
{
	replayer_pass_notice((struct replayer *)sink, held_task_of(task), notice);
}

void replayer_on_task_end(struct sink *sink, struct task *task)
{
	replayer_release((struct replayer *)sink, held_task_of(task));
	task->view = NULL;
}
