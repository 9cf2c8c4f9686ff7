#include "tracer/value/arguments.h"

#include "tracer/trace/detail.h"

static void put_all(GString *detail, const char *key, const struct signature *signature,
		    const struct value_source *source, enum wording wording)
{
	detail_put(detail, TOKEN_KEY, key);
	detail_put(detail, TOKEN_RECORD, "");
	for (guint i = 0; i < signature->parameters->len; i++) {
		const struct parameter *parameter =
			&g_array_index(signature->parameters, struct parameter, i);

		detail_put(detail, TOKEN_KEY, parameter->name);
		value_tokens_put(detail, source, parameter, wording);
	}
	detail_put(detail, TOKEN_END, "");
}

/* The detail ends with two pairs, which start at these offsets. */
static void drop_if_same(GString *detail, size_t first, size_t second)
{
	const char *a = detail_next(detail->str + first), *b = detail_next(detail->str + second);
	size_t size = detail->str + second - a;

	if (size == (size_t)(detail->str + detail->len - b) && !memcmp(a, b, size))
		g_string_truncate(detail, second);
}

void arguments_put_as(GString *detail, const struct signature *signature,
		      const struct value_source *source, enum wording wording)
{
	put_all(detail, "args", signature, source, wording);
}

void arguments_put(GString *detail, const struct signature *signature,
		   const struct value_source *source, bool needs_raw)
{
	size_t first = detail->len;

	arguments_put_as(detail, signature, source, needs_raw ? WORDING_RAW : WORDING_MEANT);
	size_t second = detail->len;

	if (!needs_raw)
		return;
	put_all(detail, "values", signature, source, WORDING_MEANT);
	drop_if_same(detail, first, second);
}

void arguments_put_result(GString *detail, const struct parameter *result,
			  const struct value_source *source, bool needs_raw)
{
	size_t first = detail->len;

	detail_put(detail, TOKEN_KEY, "result");
	value_tokens_put(detail, source, result, needs_raw ? WORDING_RAW : WORDING_MEANT);
	size_t second = detail->len;

	if (!needs_raw)
		return;
	detail_put(detail, TOKEN_KEY, "value");
	value_tokens_put(detail, source, result, WORDING_MEANT);
	drop_if_same(detail, first, second);
}
