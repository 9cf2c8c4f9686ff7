#include "tracer/feature/values/call_details.h"

#include <inttypes.h>

#include "tracer/events/site_values.h"
#include "tracer/stack/stack_names.h"
#include "tracer/trace/detail.h"
#include "tracer/trace/relay.h"
#include "tracer/value/value_tokens.h"

enum {
	MAX_FRAMES = 1024
};

struct call_details {
	struct relay relay;
	const struct catalog *catalog;
	const struct feature_options *options;
	struct signatures *signatures;
	GHashTable *lacking; /* routines of which a call was shown with no signature */
	GString *detail;
};

static void put_text(GString *detail, const char *key, enum token kind, const char *text)
{
	detail_put(detail, TOKEN_KEY, key);
	detail_put(detail, kind, text);
}

static void put_stack(GString *detail, struct thread *thread, const struct function *function)
{
	bool is_cut;
	g_autoptr(GArray) frames =
		stack_names_of_callers(thread, !function->is_syscall, MAX_FRAMES, &is_cut);

	put_text(detail, "stack", TOKEN_LIST, "");
	for (guint i = 0; i < frames->len; i++) {
		const struct stack_frame *frame = &g_array_index(frames, struct stack_frame, i);

		detail_put(detail, TOKEN_RECORD, "");
		put_text(detail, "function", TOKEN_STRING, frame->function);
		put_text(detail, "module", TOKEN_STRING, frame->module);
		if (frame->file) {
			put_text(detail, "file", TOKEN_STRING, frame->file);
			detail_put(detail, TOKEN_KEY, "line");
			detail_printf(detail, TOKEN_LITERAL, "%" PRIu32, frame->line);
		}
		if (frame->has_il_offset) {
			detail_put(detail, TOKEN_KEY, "il_offset");
			detail_printf(detail, TOKEN_LITERAL, "%" PRIu32, frame->il_offset);
		}
		if (frame->is_inlined)
			put_text(detail, "inlined", TOKEN_LITERAL, "true");
		detail_put(detail, TOKEN_END, "");
	}
	detail_put(detail, TOKEN_END, is_cut ? "..." : "");
}

static void put_arguments(GString *detail, const struct value_source *source,
			  const GArray *parameters)
{
	put_text(detail, "args", TOKEN_RECORD, "");
	for (guint i = 0; i < parameters->len; i++) {
		const struct parameter *parameter = &g_array_index(parameters, struct parameter, i);

		detail_put(detail, TOKEN_KEY, parameter->name);
		value_tokens_put(detail, source, parameter);
	}
	detail_put(detail, TOKEN_END, "");
}

static void keep_result_address(struct frame *frame, const struct value_source *source,
				const struct parameter *result)
{
	frame->source_data = 0;
	if (result->pieces->place == PLACE_ENTRY_REGISTER && !frame->call.was_open)
		value_source_word(source, result->pieces->where, &frame->source_data);
}

static void put_result(GString *detail, const struct value_source *source, struct parameter result,
		       const struct frame *frame)
{
	if (result.pieces->place == PLACE_ENTRY_REGISTER)
		result.pieces[0] =
			(struct piece){ PLACE_CONSTANT, frame->source_data, 0, sizeof(uint64_t) };
	value_tokens_put(detail, source, &result);
}

static struct value_source source_of(const struct call_details *details,
				     const struct thread *thread, uint64_t sp)
{
	struct value_source source = site_values_of(thread, sp);

	source.max_string = details->options->max_string;
	return source;
}

static bool wants_stack(const struct feature_options *options, const struct call *call)
{
	return options->stacks && !call->was_open && !call->function->has_no_native_stack &&
	       (!options->stops_only_in_focus || call->function->focus);
}

static void enter(struct sink *sink, struct task *task, struct call *call,
		  const struct call *parent)
{
	struct call_details *details = (struct call_details *)sink;
	const struct routine *routine = details->catalog->named->pdata[call->function->index];
	const struct signature *signature = signatures_of(details->signatures, routine);
	struct thread *thread = thread_of_task(task);
	struct value_source source = source_of(
		details, thread, pairing_level(&thread->stream.pairing, thread->stream.values.sp));
	GString *detail = g_string_truncate(details->detail, 0);

	if (task->detail)
		g_string_append_len(detail, task->detail, (gssize)detail_size(task->detail) - 1);
	if (routine && !signature && details->options->arguments)
		g_hash_table_add(details->lacking, (void *)routine);
	if (signature)
		keep_result_address((struct frame *)call, &source, &signature->result);
	if (signature && !call->was_open)
		put_arguments(detail, &source, signature->parameters);
	if (source.regs && wants_stack(details->options, call))
		put_stack(detail, thread, call->function);
	task->detail = detail->len ? detail->str : NULL;
	relay_enter(sink, task, call, parent);
	task->detail = NULL;
}

static void leave(struct sink *sink, struct task *task, const struct call *call, uint64_t end_ns,
		  enum how how)
{
	struct call_details *details = (struct call_details *)sink;
	const struct routine *routine = details->catalog->named->pdata[call->function->index];
	const struct signature *signature = signatures_of(details->signatures, routine);
	const struct frame *frame = (const struct frame *)call;
	const struct thread *thread = thread_of_task(task);

	if (how == HOW_RETURN && signature && signature->result.type->kind != TYPE_VOID) {
		struct value_source source = source_of(details, thread, frame->sp);

		detail_put(g_string_truncate(details->detail, 0), TOKEN_KEY, "result");
		if (signatures_has_result(details->signatures, routine,
					  thread->space->injected->modules, frame->return_address))
			put_result(details->detail, &source, signature->result, frame);
		else
			detail_put(details->detail, TOKEN_UNAVAILABLE, "");
		task->detail = details->detail->str;
	}
	relay_leave(sink, task, call, end_ns, how);
	task->detail = NULL;
}

static void free_details(struct sink *sink)
{
	g_string_free(((struct call_details *)sink)->detail, true);
	g_free(sink);
}

struct sink *call_details_new(struct sink *next, const struct catalog *catalog,
			      const struct feature_options *options, struct signatures *signatures,
			      GHashTable *lacking)
{
	struct call_details *details = g_new(struct call_details, 1);
	struct sink *sink = &details->relay.sink;

	*details = (struct call_details){ .catalog = catalog,
					  .options = options,
					  .signatures = signatures,
					  .lacking = lacking,
					  .detail = g_string_new(NULL) };
	relay_init(&details->relay, next);
	sink->enter = enter;
	sink->leave = leave;
	sink->free = free_details;
	return sink;
}
