#include "tests/unit/disasm/sample.h"

#include <inttypes.h>

#include "disasm/shared.h"
#include "disasm/survey/surveyor.h"

static GByteArray *parse(const char *hex, GArray *extents)
{
	GByteArray *bytes = g_byte_array_new();
	struct extent extent = { 0 };

	for (; hex && *hex; hex++) {
		if (*hex == '[') {
			extent = (struct extent){ .vaddr = SAMPLE_TEXT + bytes->len,
						  .has_unwind = hex[1] != 'N',
						  .has_name = hex[1] != 'S',
						  .is_cold = hex[1] == 'K' };
		} else if (*hex == ']') {
			extent.size = SAMPLE_TEXT + bytes->len - extent.vaddr;
			g_array_append_val(extents, extent);
		} else if (g_ascii_isxdigit(*hex)) {
			g_assert(g_ascii_isxdigit(hex[1]));
			uint8_t byte =
				g_ascii_xdigit_value(hex[0]) * 16 + g_ascii_xdigit_value(hex[1]);

			g_byte_array_append(bytes, &byte, 1);
			hex++;
		}
	}
	return bytes;
}

GByteArray *sample_bytes(const char *hex)
{
	g_autoptr(GArray) extents = g_array_new(false, false, sizeof(struct extent));

	return parse(hex, extents);
}

static struct cfa cfa_at(void *context, uint64_t vaddr)
{
	const struct source *source = context;

	if (vaddr >= source->frame_start && vaddr < source->frame_end)
		return source->frame;
	return (struct cfa){ insn_abi.stack_pointer, insn_abi.entry_cfa_offset };
}

static GArray *list_of(uint64_t vaddr)
{
	return g_array_append_vals(g_array_new(false, false, sizeof(vaddr)), &vaddr, vaddr != 0);
}

struct sample_code *sample_new(const struct source *source)
{
	struct sample_code *sample = g_new0(struct sample_code, 1);

	sample->source = *source;
	sample->code = (struct code){
		.segments = g_array_new(false, false, sizeof(struct segment)),
		.texts = g_array_new(false, false, sizeof(struct segment)),
		.extents = g_array_new(false, false, sizeof(struct extent)),
		.landing_pads = list_of(source->landing_pad),
		.objects = list_of(source->object),
		.protected_spans = g_array_append_vals(
			g_array_new(false, false, sizeof(struct protected_span)), &source->protect,
			source->protect.why != PROTECT_NONE),
		.abort_handlers =
			g_array_append_vals(g_array_new(false, false, sizeof(struct abort_handler)),
					    &source->handler, source->handler.vaddr != 0),
		.starts = list_of(source->start),
		.lacks_unwind = source->start,
		.is_stripped = source->start,
		.fixed_address = source->fixed_address,
		.is_go = source->is_go,
		.is_generated = source->is_generated,
		.cfa_at = cfa_at,
		.context = &sample->source,
	};
	sample->text = parse(source->text, sample->code.extents);
	sample->data = sample_bytes(source->data);
	struct segment segments[] = { { SAMPLE_TEXT, sample->text->len, sample->text->data },
				      { SAMPLE_DATA, sample->data->len, sample->data->data } };

	g_array_append_vals(sample->code.texts, segments, 1);
	g_array_append_vals(sample->code.segments, segments, source->data ? 2 : 1);
	sample->survey = surveyor_survey(&sample->code);
	sample->inspector = inspect_new();
	sample->description = g_string_new("");
	return sample;
}

void sample_free(struct sample_code *sample)
{
	if (!sample)
		return;
	plan_free(sample->plan);
	inspect_free(sample->inspector);
	survey_free(sample->survey);
	g_array_unref(sample->code.segments);
	g_array_unref(sample->code.texts);
	g_array_unref(sample->code.extents);
	g_array_unref(sample->code.landing_pads);
	g_array_unref(sample->code.objects);
	g_array_unref(sample->code.protected_spans);
	g_array_unref(sample->code.abort_handlers);
	g_array_unref(sample->code.starts);
	g_byte_array_unref(sample->text);
	g_byte_array_unref(sample->data);
	g_string_free(sample->description, true);
	g_free(sample);
}

const struct plan *sample_plan(struct sample_code *sample, uint32_t function,
			       enum coverage coverage, enum probe_mode probe_mode)
{
	struct plan_request request = { .function = function,
					.number = SAMPLE_NUMBER,
					.coverage = coverage,
					.probe_mode = probe_mode,
					.watches = WATCH_HAZARDS };

	plan_free(sample->plan);
	sample->plan = planner_plan(sample->survey, sample->inspector, &request);
	return sample->plan;
}

const char *sample_windows(struct sample_code *sample)
{
	const struct plan *plan = sample->plan;
	GString *text = g_string_truncate(sample->description, 0);

	for (guint i = 0; i < plan->moved_count; i++) {
		const struct moved *first = &plan->moved[i], *last = first;

		for (; i + 1 < plan->moved_count && !last[1].starts_window; i++)
			last++;
		g_string_append_printf(text, "%s%" PRIu64, text->len ? " " : "",
				       first->insn.vaddr - SAMPLE_TEXT);
		if (first->is_trap || first->in_place)
			g_string_append_c(text, first->is_trap ? '!' : '~');
		else
			g_string_append_printf(text, "-%" PRIu64,
					       insn_end(&last->insn) - SAMPLE_TEXT);
		if (first->springboard)
			g_string_append_printf(text, ">%" PRIu64,
					       plan_jump_vaddr(first) - SAMPLE_TEXT);
	}
	return text->str;
}

const char *sample_sites(struct sample_code *sample)
{
	static const char *const names[] = {
		[SITE_ENTRY] = "entry",	      [SITE_RETURN] = "return",
		[SITE_TAIL] = "tail",	      [SITE_IMPORT] = "import",
		[SITE_LAND] = "land",	      [SITE_SWITCH] = "switch",
		[SITE_SYSCALL] = "syscall",   [SITE_RING_REGISTER] = "gs",
		[SITE_SYSCALL_NEXT] = "next",
	};
	GString *text = g_string_truncate(sample->description, 0);

	for (guint i = 0; i < sample->plan->moved_count; i++) {
		const struct moved *moved = &sample->plan->moved[i];

		for (size_t kind = 0; kind < G_N_ELEMENTS(names); kind++)
			if (moved->sites & SITE_BIT(kind))
				g_string_append_printf(text, "%s%s@%" PRIu64, text->len ? " " : "",
						       names[kind],
						       moved->insn.vaddr - SAMPLE_TEXT);
	}
	return text->str;
}
