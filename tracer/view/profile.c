#include "tracer/view/profile.h"

#include "tracer/view/digest.h"

struct profile {
	struct digest digest;
	struct contexts *contexts;
	profile_printer *print;
};

static void profile_enter(struct sink *sink, struct task *task G_GNUC_UNUSED, struct call *call,
			  const struct call *parent)
{
	contexts_enter(((struct profile *)sink)->contexts, call, parent);
}

static void profile_finish(struct sink *sink, const struct stats *stats)
{
	struct profile *profile = (struct profile *)sink;

	contexts_add_up(profile->contexts);
	profile->print(profile->digest.output, profile->contexts, stats);
	digest_finish(&profile->digest, stats);
	if (profile->contexts->has_folded)
		profile->digest.options.warn(
			"there were too many stacks, or too deep ones, so some recursion was folded");
}

static void profile_free(struct sink *sink)
{
	struct profile *profile = (struct profile *)sink;

	contexts_free(profile->contexts);
	digest_clear(&profile->digest);
	g_free(profile);
}

struct sink *profile_new(struct output *output, const struct view_options *options,
			 enum context_rules rules, profile_printer *print)
{
	struct profile *profile = g_new(struct profile, 1);
	struct sink *sink = &profile->digest.sink;

	digest_init(&profile->digest, output, options, true);
	sink->enter = profile_enter;
	sink->leave = rules == CONTEXTS_EXACT ? contexts_leave : NULL;
	sink->ignores_recursion = true;
	sink->finish = profile_finish;
	sink->free = profile_free;
	profile->contexts = contexts_new(rules, UNIT_NS);
	profile->print = print;
	return sink;
}
