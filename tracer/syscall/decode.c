#include "tracer/syscall/decode.h"

#include "tracer/hooks/feature.h"
#include "tracer/syscall/table.h"

enum {
	MAX_ERRNO = 4095
};

static void put_parameter(GString *detail, const struct syscall_row *row,
			  const struct syscall *call, const struct syscall_source *source,
			  unsigned index, bool is_after)
{
	const struct syscall_parameter *parameter = &row->parameters[index];
	struct argument argument = {
		detail, source, call, parameter->constants, index, call->args[index], is_after
	};

	detail_put(detail, TOKEN_KEY, parameter->name);
	if (!parameter->is_input && !is_after)
		argument_put_address(detail, NULL, argument.value);
	else
		parameter->kind->put(&argument);
}

void decode_parameters(GString *detail, const struct syscall_row *row, const struct syscall *call,
		       const struct syscall_source *source)
{
	for (unsigned i = 0; i < row->count; i++) {
		const struct kind *kind = row->parameters[i].kind;

		if (kind->is_used && !kind->is_used(call, i))
			break;
		put_parameter(detail, row, call, source, i, false);
	}
}

void decode_arguments(GString *detail, const struct syscall *call,
		      const struct syscall_source *source)
{
	const struct syscall_row *row = table_row(call->number);

	detail_put(detail, TOKEN_KEY, "args");
	detail_put(detail, TOKEN_RECORD, DETAIL_BY_PLACE);
	if (!row->name)
		argument_put_number(detail, "number", (int64_t)call->number);
	decode_parameters(detail, row, call, source);
	detail_put(detail, TOKEN_END, "");
}

void decode_outputs(GString *detail, const struct syscall_row *row, const struct syscall *call,
		    const struct syscall_source *source)
{
	bool has_any = false;

	for (unsigned i = 0; i < row->count; i++) {
		if (!row->parameters[i].is_output || !call->args[i])
			continue;
		if (!has_any) {
			detail_put(detail, TOKEN_KEY, "outputs");
			detail_put(detail, TOKEN_RECORD, DETAIL_BY_PLACE);
		}
		has_any = true;
		put_parameter(detail, row, call, source, i, true);
	}
	if (has_any)
		detail_put(detail, TOKEN_END, "");
}

void decode_errno(GString *detail, int code)
{
	const char *name = strerrorname_np(code);

	detail_put(detail, TOKEN_KEY, "errno");
	if (name)
		detail_put(detail, TOKEN_WORD, name);
	else
		detail_printf(detail, TOKEN_WORD, "E%d", code);
}

void decode_result(GString *detail, const struct syscall *call, const struct syscall_source *source)
{
	if (call->result == SYSCALL_NO_RESULT) {
		detail_put(detail, TOKEN_KEY, "result");
		detail_put(detail, TOKEN_UNAVAILABLE, "");
		return;
	}
	if (call->result < 0 && call->result >= -MAX_ERRNO) {
		argument_put_number(detail, "result", -1);
		decode_errno(detail, (int)-call->result);
		return;
	}
	const struct kind *kind = table_row(call->number)->result_kind;

	detail_put(detail, TOKEN_KEY, "result");
	kind->put(&(struct argument){ detail, source, call, .value = call->result });
	decode_outputs(detail, table_row(call->number), call, source);
}
