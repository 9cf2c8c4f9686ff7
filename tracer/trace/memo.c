#include "tracer/trace/memo.h"

#include "tracer/trace/detail.h"

void teller_init(struct teller *teller, struct sink *next, bool wants_raw_times)
{
	relay_init(&teller->relay, next);
	teller->relay.sink.ignores_recursion = true;
	teller->calls = (struct calls){ .sink = next,
					.max_depth = UINT32_MAX,
					.wants_raw_times = wants_raw_times };
	teller->stacks = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)stack_free);
}

void teller_clear(struct teller *teller)
{
	g_hash_table_unref(teller->stacks);
}

struct teller_task *teller_task(struct task *task)
{
	if (!task->view)
		task->view = teller_hold(g_new0(struct teller_task, 1));
	struct teller_task *copy = task->view;

	copy->task.pid = task->pid;
	copy->task.tid = task->tid;
	memcpy(copy->task.name, task->name, sizeof(task->name));
	return copy;
}

struct teller_task *teller_hold(struct teller_task *task)
{
	task->references++;
	return task;
}

void teller_release(struct teller *teller, struct teller_task *task)
{
	if (--task->references)
		return;
	teller->relay.next->task_end(teller->relay.next, &task->task);
	g_free(task);
}

void teller_pass_notice(struct teller *teller, struct teller_task *task,
			const struct notice *notice)
{
	teller->relay.next->notice(teller->relay.next, &task->task, notice);
}

struct memo memo_of(struct task *task, const struct call *call, uint64_t root, uint64_t ts_ns)
{
	return (struct memo){
		.function = call->function,
		.task = teller_hold(task->view ?: teller_task(task)),
		.detail = task->detail ? g_memdup2(task->detail, detail_size(task->detail)) : NULL,
		.ts_ns = ts_ns,
		.overhead_ns = task->overhead_ns,
		.root = root,
		.depth = call->depth,
		.was_open = call->was_open,
	};
}

void memo_drop(struct teller *teller, struct memo *memo)
{
	g_free(memo->detail);
	teller_release(teller, memo->task);
}

void teller_tell(struct teller *teller, struct memo *memo)
{
	void *key = GSIZE_TO_POINTER(memo->root);
	struct stack *stack = g_hash_table_lookup(teller->stacks, key);
	struct task *task = &memo->task->task;

	task->overhead_ns = memo->overhead_ns;
	task->detail = memo->detail;
	if (!memo->is_leave) {
		if (!stack)
			g_hash_table_insert(teller->stacks, key, stack = g_new0(struct stack, 1));
		if (stack_push(stack, &teller->calls, task, memo->function, memo->ts_ns,
			       memo->was_open))
			stack->top->sp = memo->depth;
	} else if (stack && stack->top->sp == memo->depth) {
		stack_pop(stack, &teller->calls, task, memo->ts_ns, memo->how);
		if (!stack->len)
			g_hash_table_remove(teller->stacks, key);
	}
	task->detail = NULL;
	memo_drop(teller, memo);
}

void teller_close_all(struct teller *teller, struct teller_task *task, uint64_t ts_ns)
{
	GHashTableIter stacks;
	gpointer stack;

	for (g_hash_table_iter_init(&stacks, teller->stacks);
	     g_hash_table_iter_next(&stacks, NULL, &stack);)
		while (stack_top(stack))
			stack_pop(stack, &teller->calls, &task->task, ts_ns, HOW_EXIT);
	g_hash_table_remove_all(teller->stacks);
}
