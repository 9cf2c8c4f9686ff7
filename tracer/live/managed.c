#include "tracer/live/managed.h"

#include "tracer/engine/settings.h"
#include "tracer/live/domain.h"
#include "tracer/live/jit.h"

static bool holds_engine(const struct layout *layout)
{
	for (guint i = 0; i < layout->loads->len; i++)
		if (((const struct load *)layout->loads->pdata[i])->module->is_engine)
			return true;
	return false;
}

void managed_on_scan(struct domain *domain, int tid)
{
	struct catalog *catalog = domain->session->catalog;
	const struct thread *thread = domain->threads->pdata[0];

	if (!catalog->engine || domain->has_engine || !holds_engine(domain->space->layout))
		return;
	g_autoptr(GPtrArray) sentences = g_ptr_array_new_with_free_func(g_free);
	bool is_usable = settings_check(catalog->engine, tid, sentences);

	domain->has_engine = domain->session->has_met_engine = true;
	if (!is_usable && domain->attached_pid) {
		domain_give_up(domain, sentences->pdata[0]);
		return;
	}
	domain->session->stats.partial += !is_usable;
	for (guint i = 0; i < sentences->len; i++)
		omissions_add(catalog->omissions, "%s: %s", thread->process->program,
			      (const char *)sentences->pdata[i]);
	if (is_usable && catalog->engine->parse_label)
		jit_follow(domain, tid);
}

void managed_report(struct session *session)
{
	struct catalog *catalog = session->catalog;
	struct wants wants = catalog_wants(catalog);

	if (!catalog->engine)
		return;
	if (!session->has_met_engine)
		omissions_add(catalog->omissions, "no traced process ran the %s runtime",
			      catalog->engine->name);
	if (session->has_unguarded_methods)
		omissions_add(
			catalog->omissions,
			"a thread that called a method just as another compiled it may have been missed");
	if (wants.arguments)
		omissions_add(catalog->omissions, "the arguments of managed methods are not shown");
	if (wants.stacks && catalog->engine->read_name)
		omissions_add(catalog->omissions, "only native calls have stacks");
}
