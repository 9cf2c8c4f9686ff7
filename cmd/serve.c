#include "cmd/serve.h"

#include <signal.h>
#include <unistd.h>

#include "tracer/base/error.h"
#include "tracer/names/short_names.h"
#include "tracer/view/explore/server.h"

static bool give_name(void *names, struct function *function)
{
	short_names_give(names, function, function->is_inlined || function->is_syscall);
	return true;
}

bool serve_needs_no_copy(const struct options *options, FILE *file)
{
	const struct filter_options *filter = &options->filter;
	bool is_narrowed = options->patterns->len || options->focus->len ||
			   options->max_depth != UINT32_MAX || options->features.query->kinds ||
			   options->reshape.is_own || options->from.kind || options->to.kind ||
			   options->tids->len || filter->slower_ns || filter->slowest ||
			   filter->last || options->wants_raw_times;
	struct recording *recording =
		is_narrowed ? NULL : replay_open(file, &(struct replay_options){ 0 });
	bool is_ready = recording && !recording->stats.sample_hz;

	replay_close(recording);
	return is_ready;
}

bool serve_run(const struct options *options, int fd, GError **error)
{
	struct short_names *names =
		options->short_names == CHOICE_NO ? NULL : short_names_new(false, false);
	FILE *file = fdopen(dup(fd), "r");
	struct recording *recording =
		file ? replay_open(file, &(struct replay_options){ .choose = give_name,
								   .context = names })
		     : NULL;
	struct explorer *explorer = recording ? explorer_new(recording, fd) : NULL;

	signal(SIGPIPE, SIG_IGN);
	bool is_good = explorer ? server_run(explorer, options->port, error)
				: error_set(error, "cannot read the index of the trace");

	g_clear_pointer(&explorer, explorer_free);
	replay_close(recording);
	short_names_free(names);
	if (file)
		fclose(file);
	return is_good;
}
