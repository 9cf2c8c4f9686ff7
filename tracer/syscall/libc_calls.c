#include "tracer/syscall/libc_calls.h"

#include "disasm/decode/insn.h"
#include "tracer/image/convention.h"
#include "tracer/syscall/decode.h"
#include "tracer/syscall/formats.h"
#include "tracer/syscall/reads.h"

static bool is_float(const struct kind *kind)
{
	return g_str_equal(kind->name, "double") || g_str_equal(kind->name, "float");
}

static unsigned result_register(const struct libc_function *function)
{
	return is_float(function->row.result_kind) ? convention.first_vector : convention.result;
}

/* The caller frees it. A name with 64 is the same function on a 64-bit machine. */
static char *find_text(const char *name)
{
	const char *own = table_find_text(libc_descriptions, name);
	g_autofree char *stem =
		g_strndup(name, strlen(name) - (g_str_has_suffix(name, "64") ? 2 : 0));
	const char *call = table_lists(libc_long_wrappers, name) ? name : stem;
	bool is_long = table_lists(libc_long_wrappers, call);

	if (own || !(is_long || table_lists(libc_wrappers, call)))
		return g_strdup(own);
	const char *text = table_find_text(descriptions, call);

	return g_strdup_printf("%.*s = %s", (int)strcspn(text, "="), text,
			       is_long			    ? "long!"
			       : g_str_equal(call, "umask") ? "mode"
							    : "int!");
}

struct libc_function *libc_calls_find(const char *name)
{
	g_autofree char *text = find_text(name);
	unsigned vectors = 0;

	if (!text)
		return NULL;
	struct libc_function *function = g_new0(struct libc_function, 1);
	struct syscall_row *row = &function->row;

	table_fill(row, text);
	g_autofree char *result = g_strndup(row->result, strcspn(row->result, "!?"));

	row->result_kind = kinds_find(result);
	function->sets_errno = strpbrk(row->result, "!?");
	function->failure = strchr(row->result, '!') ? -1 : 0;
	for (unsigned i = 0; i < row->count; i++) {
		const struct kind *kind = row->parameters[i].kind;

		function->registers[i] = is_float(kind)
						 ? convention.first_vector + vectors++
						 : convention.arguments[function->integer_count++];
		function->has_format |= g_str_equal(kind->name, "format");
	}
	return function;
}

void libc_calls_want_arguments(const struct libc_function *function, struct recipes *recipes,
			       struct wants *wants)
{
	for (unsigned i = 0; i < function->row.count; i++)
		wants->registers |= insn_register_bit(function->registers[i]);
	reads_plan(wants->recipe, recipes, &function->row, function->registers, wants->max_string,
		   RECIPE_RETURN);
	if (function->has_format)
		formats_want(function->integer_count, wants);
}

void libc_calls_want_result(const struct libc_function *function, struct wants *wants)
{
	struct origin result = recipe_register(convention.result);

	if (!function->row.result_kind || !wants->max_string)
		return;
	if (function->row.result_kind->size)
		reads_copy(wants->recipe, function->row.result_kind, result, wants->max_string);
	if (!function->sets_errno)
		return;
	recipe_leave_unless(wants->recipe, result, function->failure, RECIPE_RETURN);
	recipe_stop_if(wants->recipe, recipe_word(WORD_ERRNO), 0);
	recipe_copy(wants->recipe, recipe_word(WORD_ERRNO), 0, sizeof(int));
}

static struct syscall_source source_of(const struct value_source *source)
{
	return (struct syscall_source){ argument_peek_values, (void *)source,
					.max_string = source->max_string };
}

void libc_calls_put_arguments(GString *detail, const struct libc_function *function,
			      const struct value_source *source, struct syscall *call)
{
	const struct syscall_row *row = &function->row;
	struct syscall_source memory = source_of(source);
	bool is_known = true;

	for (unsigned i = 0; i < row->count; i++) {
		is_known &= value_source_word(source, function->registers[i], &call->args[i]);
		if (g_str_equal(row->parameters[i].kind->name, "room"))
			value_source_peek(source, call->args[i], &call->room, sizeof(call->room));
	}
	detail_put(detail, TOKEN_RECORD, DETAIL_BY_PLACE);
	if (is_known)
		decode_parameters(detail, row, call, &memory);
	if (is_known && function->has_format)
		is_known = formats_put(&(struct argument){ detail, &memory, call,
							   .index = row->count - 1,
							   .value = call->args[row->count - 1] },
				       source);
	detail_put(detail, TOKEN_END, is_known ? "" : "...");
}

bool libc_calls_put_result(GString *detail, const char *key, const struct libc_function *function,
			   const struct value_source *source, struct syscall *call)
{
	const struct kind *kind = function->row.result_kind;
	struct syscall_source memory = source_of(source);
	uint64_t word;

	if (!kind)
		return false;
	detail_put(detail, TOKEN_KEY, key);
	if (!value_source_word(source, result_register(function), &word)) {
		detail_put(detail, TOKEN_UNAVAILABLE, "");
		return false;
	}
	int64_t result = g_str_equal(kind->name, "int") ? (int32_t)word : (int64_t)word;
	bool has_failed = function->sets_errno && result == function->failure;

	kind->put(&(struct argument){ detail, &memory, call, .value = word });
	if (call && !has_failed && result >= 0) {
		call->result = result;
		decode_outputs(detail, &function->row, call, &memory);
	}
	return has_failed;
}
