#include "tracer/view/text/expected.h"

#include "tracer/trace/detail.h"

void expected_note_entry(struct expected *expected, const struct view_options *options,
			 const struct task *task)
{
	expected->has_calls = true;
	if (options->expects_arguments && !expected->has_arguments)
		expected->has_arguments = detail_find_values(task->detail);
	if (options->expects_stacks && !expected->has_stacks)
		expected->has_stacks = detail_find(task->detail, "stack");
}

void expected_warn(const struct expected *expected, const struct view_options *options)
{
	if (expected->has_calls && options->expects_arguments && !expected->has_arguments)
		options->warn("these calls have no arguments, which only record --args keeps");
	if (expected->has_calls && options->expects_stacks && !expected->has_stacks)
		options->warn("these calls have no stacks, which only record -k keeps");
}
