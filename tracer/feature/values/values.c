/* --args, -k and --lines: has the probes capture what those need, and says what is missing. */
#include "tracer/base/text.h"
#include "tracer/feature/values/call_details.h"
#include "tracer/feature/values/capture.h"
#include "tracer/feature/values/missing.h"
#include "tracer/image/convention.h"

struct values {
	struct feature feature;
	struct catalog *catalog;
	const struct feature_options *options;
	struct signatures *signatures;
	struct sink *sink; /* NULL unless calls get details */
	GHashTable *lacking_signatures; /* a set of routines */
};

static bool needs_results(const struct feature_options *options)
{
	return options->arguments || options->query->needs_ends;
}

static void adjust_plan(struct feature *feature, struct routine *routine,
			struct plan_request *request)
{
	struct values *values = (struct values *)feature;
	const struct feature_options *options = values->options;

	/* Any return may also be that of a function that has jumped here. */
	if (needs_results(options) && request->coverage != COVER_HIDDEN) {
		request->capture.at_return |= convention.result_registers;
		request->capture.return_recipe = options->max_string ? RECIPE_RETURN : 0;
	}
	exceptions_adjust_plan(routine, request);
	if (request->coverage != COVER_CALLS || routine->match.level == MATCH_NO)
		return;
	capture_plan(signatures_find(values->signatures, values->catalog, routine), routine,
		     options, values->catalog->recipes,
		     !options->copies_only_in_focus || routine->match.is_focus, &request->capture);
}

static void on_module(struct feature *feature G_GNUC_UNUSED, struct module *module)
{
	exceptions_hook(module);
}

static void on_site(struct feature *feature, struct thread *thread, const struct site_hit *hit)
{
	exceptions_on_site(FEATURE_STATE(feature, thread, struct exceptions), thread, hit);
}

static struct sink *wrap_sink(struct feature *feature, struct sink *next)
{
	struct values *values = (struct values *)feature;

	if (feature->adjust_plan)
		values->sink = call_details_new(next, feature, values->catalog, values->options,
						values->signatures, values->lacking_signatures);
	return values->sink ?: next;
}

static void report(struct feature *feature, struct stats *stats G_GNUC_UNUSED)
{
	const struct values *values = (struct values *)feature;
	const struct query *query = values->options->query;

	missing_report(values->catalog, values->options, values->lacking_signatures);
	for (guint i = 0; i < query->rules->len; i++) {
		const struct rule *rule = query_rule(query, i);

		if (rule->mistake && (rule->kind != RULE_GROUP || !rule->has_fitted))
			omissions_add(values->catalog->omissions,
				      "%s does not fit %u function%s: %s", rule->given,
				      rule->misfits, text_plural(rule->misfits), rule->mistake);
	}
}

static void warn(struct feature *feature, GPtrArray *warnings)
{
	signatures_warn(((struct values *)feature)->signatures, warnings);
}

static void free_values(struct feature *feature)
{
	struct values *values = (struct values *)feature;

	if (values->sink)
		values->sink->free(values->sink);
	signatures_free(values->signatures);
	g_hash_table_unref(values->lacking_signatures);
	g_free(values);
}

feature_adder values_feature_add;

bool values_feature_add(struct catalog *catalog, const struct feature_options *options,
			GError **error)
{
	bool has_details = options->arguments || options->stacks || options->query->kinds;
	bool needs_debug_info = has_details || options->lines;

	if (!needs_debug_info && !options->signatures->len)
		return true;
	struct signatures *signatures = signatures_new(options, error);

	if (!signatures)
		return false;
	struct values *values = g_new(struct values, 1);

	*values = (struct values){
		.feature = { .free = free_values,
			     .adjust_plan = has_details ? adjust_plan : NULL,
			     .on_module = options->arguments ? on_module : NULL,
			     .on_site = options->arguments ? on_site : NULL,
			     .warn = warn,
			     .wrap_sink = wrap_sink,
			     .count = report },
		.catalog = catalog,
		.options = options,
		.signatures = signatures,
		.lacking_signatures = g_hash_table_new(NULL, NULL),
	};
	catalog->needs.debug_info |= needs_debug_info;
	catalog->needs.source_lines |= options->lines;
	catalog->needs.full_stacks |= options->stacks;
	catalog->needs.serial_planning |= has_details;
	catalog->needs.register_values |= has_details;
	catalog->needs.copies |= has_details;
	features_add(&catalog->features, &values->feature);
	return true;
}
