#include "tracer/feature/values/call_details.h"

#include "tracer/feature/values/callers.h"
#include "tracer/feature/values/errors.h"
#include "tracer/feature/values/go_types.h"
#include "tracer/feature/values/outputs.h"
#include "tracer/image/convention.h"
#include "tracer/query/routes.h"
#include "tracer/syscall/decode.h"
#include "tracer/trace/relay.h"
#include "tracer/value/arguments.h"

struct call_details {
	struct relay relay;
	const struct feature *feature;
	const struct catalog *catalog;
	const struct feature_options *options;
	struct signatures *signatures;
	GHashTable *lacking; /* routines of which a call was shown with no signature */
	GHashTable *frames;
	struct go_types go_types;
	GString *detail;
	GString *scrap;
};

/* What a call's end needs of its entry. It is kept in frame->source_data. */
struct begun {
	uint64_t sp; /* if its stack has moved since, so has what it pointed to there */
	uint64_t result_addr;
	GArray *outputs;
	struct syscall libc;
};

static struct value_source source_of(struct call_details *details, const struct thread *thread,
				     uint64_t sp, const struct call *call)
{
	struct value_source source = site_values_of(thread, sp);
	const struct feature_options *options = details->options;

	details->go_types.thread = thread;
	source.max_string =
		!options->copies_only_in_focus || call->function->focus ? options->max_string : 0;
	source.find_type = go_types_find;
	source.context = &details->go_types;
	return source;
}

static bool wants_stack(const struct feature_options *options, const struct call *call)
{
	return options->stacks && !call->was_open && !call->function->has_no_native_stack &&
	       (!options->copies_only_in_focus || call->function->focus);
}

static void put_entry(struct call_details *details, const struct known *known,
		      const struct value_source *source, struct begun *begun)
{
	const struct signature *signature = known->signature;
	GString *detail = details->detail;

	if (signature && signature->result.pieces->place == PLACE_ENTRY_REGISTER)
		value_source_word(source, signature->result.pieces->where, &begun->result_addr);
	if (known->libc) {
		if (signature)
			arguments_put_as(detail, signature, source, WORDING_RAW);
		detail_put(detail, TOKEN_KEY, signature ? "values" : "args");
		libc_calls_put_arguments(detail, known->libc, source, &begun->libc);
	} else if (signature && known->shows_values) {
		arguments_put(detail, signature, source, details->options->needs_raw_values);
		begun->outputs = outputs_note(signature, source, details->scrap);
	}
	routes_put(detail, known->routes, *source, NULL);
}

static void enter(struct sink *sink, struct task *task, struct call *call,
		  const struct call *parent)
{
	struct call_details *details = (struct call_details *)sink;
	const struct routine *routine = details->catalog->named->pdata[call->function->index];
	struct known known = signatures_of(details->signatures, routine);
	struct thread *thread = thread_of_task(task);
	struct frame *frame = (struct frame *)call;
	uint64_t sp = pairing_level(&thread->stream.pairing, thread->stream.values.sp);
	struct value_source source = source_of(details, thread, sp, call);
	GString *detail = g_string_truncate(details->detail, 0);
	struct begun begun = { .sp = source.regs ? source.sp : thread->stream.values.sp };

	if (task->detail)
		g_string_append_len(detail, task->detail, (gssize)detail_size(task->detail) - 1);
	if (routine && !known.signature && !known.libc && details->options->arguments)
		g_hash_table_add(details->lacking, (void *)routine);
	if (!call->was_open)
		put_entry(details, &known, &source, &begun);
	bool is_needed = !call->was_open && (begun.result_addr || begun.outputs || known.libc);

	frame->source_data = (uintptr_t)(is_needed ? g_memdup2(&begun, sizeof(begun)) : NULL);
	if (wants_stack(details->options, call))
		callers_put(detail, details->frames, thread,
			    call->function->has_stub ? 2 : routine || call->function->is_generated);
	task->detail = detail->len ? detail->str : NULL;
	relay_enter(sink, task, call, parent);
	task->detail = NULL;
}

/* With no pieces if it may have been dropped. */
static struct parameter place_result(struct call_details *details, const struct routine *routine,
				     const struct known *known, const struct thread *thread,
				     const struct frame *frame)
{
	static const struct type word = { TYPE_SIGNED, sizeof(int64_t), .alignment = 1 };
	const struct begun *begun = (const struct begun *)frame->source_data;
	struct parameter result = { .type = &word,
				    .piece_count = 1,
				    .pieces = { { PLACE_REGISTER, convention.result,
						  .size = word.size } } };

	if (known->signature)
		result = known->signature->result;
	if (result.pieces->place == PLACE_ENTRY_REGISTER)
		result.pieces[0] = (struct piece){ PLACE_CONSTANT, begun ? begun->result_addr : 0,
						   .size = sizeof(void *) };
	if (!signatures_has_result(details->signatures, routine, thread->space->injected->modules,
				   frame->return_address))
		result.piece_count = 0;
	return result;
}

static void put_return(struct call_details *details, const struct routine *routine,
		       struct thread *thread, const struct frame *frame)
{
	struct known known = signatures_of(details->signatures, routine);
	struct begun *begun = (struct begun *)frame->source_data;
	GString *detail = details->detail;
	int code;

	if (!known.libc && !known.routes && !(known.signature && known.shows_values))
		return;
	struct value_source source = source_of(details, thread, frame->sp, &frame->call);
	struct parameter result = place_result(details, routine, &known, thread, frame);
	bool has_result = known.signature && known.shows_values && result.type->kind != TYPE_VOID;

	if (known.libc && has_result) {
		detail_put(detail, TOKEN_KEY, "result");
		value_tokens_put(detail, &source, &result, WORDING_RAW);
	} else if (has_result) {
		arguments_put_result(detail, &result, &source, details->options->needs_raw_values);
	}
	if (known.libc &&
	    libc_calls_put_result(detail, has_result ? "value" : "result", known.libc, &source,
				  begun ? &begun->libc : NULL) &&
	    errors_read(thread, routine->module, &source, &code))
		decode_errno(detail, code);
	routes_put(detail, known.routes, source, &result);
	if (begun && begun->outputs &&
	    pairing_level(&thread->stream.pairing, begun->sp) != frame->sp)
		source.max_string = 0;
	if (begun && begun->outputs)
		outputs_put(detail, begun->outputs, &source);
}

static void leave(struct sink *sink, struct task *task, const struct call *call, uint64_t end_ns,
		  enum how how)
{
	struct call_details *details = (struct call_details *)sink;
	const struct routine *routine = details->catalog->named->pdata[call->function->index];
	const struct frame *frame = (const struct frame *)call;
	g_autofree struct begun *begun = (struct begun *)frame->source_data;
	struct thread *thread = thread_of_task(task);
	GString *detail = g_string_truncate(details->detail, 0);
	const char *own = task->detail;
	const char *exception =
		how == HOW_UNWIND
			? FEATURE_STATE(details->feature, thread, struct exceptions)->unwinding
			: NULL;

	if (how == HOW_RETURN && routine)
		put_return(details, routine, thread, frame);
	if (exception) {
		detail_put(detail, TOKEN_KEY, "exception");
		detail_put(detail, TOKEN_STRING, exception);
	}
	if (begun)
		g_clear_pointer(&begun->outputs, g_array_unref);
	task->detail = detail->len ? detail->str : own;
	relay_leave(sink, task, call, end_ns, how);
	task->detail = own;
}

static void free_details(struct sink *sink)
{
	struct call_details *details = (struct call_details *)sink;

	g_hash_table_unref(details->frames);
	g_hash_table_unref(details->go_types.known);
	g_string_free(details->detail, true);
	g_string_free(details->scrap, true);
	g_free(details);
}

struct sink *call_details_new(struct sink *next, const struct feature *feature,
			      const struct catalog *catalog, const struct feature_options *options,
			      struct signatures *signatures, GHashTable *lacking)
{
	struct call_details *details = g_new(struct call_details, 1);
	struct sink *sink = &details->relay.sink;

	*details = (struct call_details){ .feature = feature,
					  .catalog = catalog,
					  .options = options,
					  .signatures = signatures,
					  .lacking = lacking,
					  .frames = callers_new_cache(),
					  .go_types = { signatures_types(signatures),
							.known = g_hash_table_new(NULL, NULL) },
					  .detail = g_string_new(NULL),
					  .scrap = g_string_new(NULL) };
	relay_init(&details->relay, next);
	sink->enter = enter;
	sink->leave = leave;
	sink->free = free_details;
	return sink;
}
