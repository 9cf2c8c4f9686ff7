#include "tracer/view/text/jsonl.h"

#include <inttypes.h>

json_t *jsonl_string(const char *bytes)
{
	if (!bytes)
		return json_null();

	g_autofree char *text = g_utf8_make_valid(bytes, -1);

	return json_string(text);
}

json_t *jsonl_set_place(json_t *object, const char *file, uint32_t line)
{
	if (file) {
		json_object_set_new(object, "file", jsonl_string(file));
		jsonl_set_number(object, "line", line);
	}
	return object;
}

json_t *jsonl_function(const struct function *function)
{
	json_t *object =
		json_pack("{ss so so so}", "type", "function", "function",
			  jsonl_string(function->name), "module", jsonl_string(function->module),
			  "address", json_sprintf("0x%" PRIx64, function->vaddr));

	if (function->short_name)
		json_object_set_new(object, "short", jsonl_string(function->short_name));
	return jsonl_set_place(object, function->file, function->line);
}

json_t *jsonl_frame(const struct stack_frame *frame)
{
	json_t *object = json_pack("{so so}", "function", jsonl_string(frame->function), "module",
				   jsonl_string(frame->module));

	if (frame->has_il_offset)
		jsonl_set_number(object, "il_offset", frame->il_offset);
	if (frame->is_inlined)
		json_object_set_new(object, "inlined", json_true());
	return jsonl_set_place(object, frame->file, frame->line);
}

void jsonl_set_number(json_t *object, const char *key, uint64_t number)
{
	json_object_set_new(object, key, json_integer(MIN(number, INT64_MAX)));
}

void jsonl_set_task(json_t *object, const struct task *task)
{
	if (!task)
		return;
	g_autofree char *name = g_strndup(task->name, sizeof(task->name));

	jsonl_set_number(object, "pid", task->pid);
	jsonl_set_number(object, "tid", task->tid);
	json_object_set_new(object, "thread", jsonl_string(name));
}

/* JSON_ENSURE_ASCII leaves DEL as it is. */
static int append_escaping_del(const char *text, size_t len, void *line)
{
	for (size_t i = 0; i < len; i++) {
		if (text[i] == '\x7f')
			g_string_append(line, "\\u007F");
		else
			g_string_append_c(line, text[i]);
	}
	return 0;
}

void jsonl_append(GString *line, json_t *value)
{
	json_dump_callback(value, append_escaping_del, line,
			   JSON_REAL_PRECISION(4) | JSON_COMPACT | JSON_ENSURE_ASCII |
				   JSON_ENCODE_ANY);
	json_decref(value);
}

void jsonl_append_line(GString *line, json_t *object)
{
	jsonl_append(line, object);
	g_string_append_c(line, '\n');
}
