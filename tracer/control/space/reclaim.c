#include "tracer/control/space/reclaim.h"

#include "tracer/patch/undo/leftovers.h"
#include "tracer/state/requests.h"

enum {
	/* After so many, what holds an old stub is most likely a dead signal frame, which never
	 * leaves. */
	MAX_TRIES = 20
};

static int tid_at(const struct address_space *space, guint index)
{
	return ((const struct thread *)space->threads->pdata[index])->tid;
}

static void unmap(struct address_space *space, const struct leftovers *leftovers, int tid,
		  GError **error)
{
	struct injector injector;

	for (guint i = 0; i < space->threads->len; i++)
		leftovers_release_thread(leftovers, tid_at(space, i));
	if (!injected_inject(space->injected, tid, &injector, error))
		return;
	leftovers_unmap(leftovers, &injector, error);
	inject_end(&injector);
}

bool reclaim_space(struct address_space *space, struct thread *helper)
{
	g_autoptr(GError) error = NULL;
	struct leftovers *leftovers =
		space->injected && !space->injected->control_addr && !space->injected->pool
			? leftovers_find(space->injected, helper->tid, &error)
			: NULL;

	for (guint i = 0; leftovers && i < space->threads->len; i++)
		leftovers_visit_thread(leftovers, tid_at(space, i));
	bool must_wait =
		leftovers && leftovers_are_in_use(leftovers) && space->reclaim_tries < MAX_TRIES;
	/* Before the patches go, and before the stubs do. */
	if (leftovers && (!space->reclaim_tries++ || !must_wait))
		leftovers_visit_memory(leftovers);
	if (leftovers && leftovers_undo(leftovers, &error)) {
		injected_scan(space->injected, helper->tid, address_space_maps(space, helper->tid),
			      false);
		if (!must_wait)
			unmap(space, leftovers, helper->tid, &error);
	}
	if (error)
		request_give_up(space, error->message);
	leftovers_free(leftovers);
	return !must_wait || error;
}
