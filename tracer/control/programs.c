#include "tracer/control/programs.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "tracer/image/loader/debugging.h"
#include "tracer/state/requests.h"
#include "tracer/target/exec_path.h"

enum {
	MOST_NAMED = 12
};

static bool matches(const char *pattern, const char *path)
{
	g_autofree char *name = g_path_get_basename(path);
	g_autofree char *file = strchr(pattern, '/') ? realpath(pattern, NULL) : NULL;

	if (!strchr(pattern, '/'))
		return !fnmatch(pattern, name, 0);
	return !fnmatch(pattern, path, 0) || !g_strcmp0(file, path);
}

/* A link or a script has another name than the file that runs, and a server may rename itself. */
bool programs_choose(struct run *run, int pid)
{
	char *const *patterns = run->options.programs;
	bool is_chosen = false;

	if (!*patterns)
		return true;
	int tid = proc_live_thread(pid);
	char *names[] = { proc_program(tid), exec_path_as_given(tid), proc_thread_name(pid) };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		for (char *const *pattern = patterns; names[i] && *pattern; pattern++) {
			if (matches(*pattern, names[i])) {
				g_hash_table_add(run->programs.matched, *pattern);
				is_chosen = true;
			}
		}
		g_free(names[i]);
	}
	return is_chosen;
}

static bool may_debug(struct run *run, const struct thread *thread)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/exe", thread->tid);
	struct stat file = { 0 };

	stat(path, &file);
	char *identity =
		g_strdup_printf("%ju %ju %jd.%ld", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino,
				(intmax_t)file.st_mtim.tv_sec, file.st_mtim.tv_nsec);
	bool is_harmless = g_hash_table_contains(run->programs.harmless, identity) ||
			   !debugging_is_done_by(path);

	if (is_harmless)
		g_hash_table_add(run->programs.harmless, identity);
	else
		g_free(identity);
	return !is_harmless;
}

void programs_pass_over(struct address_space *space)
{
	const struct thread *thread = space->threads->pdata[0];
	struct run *run = space->run;
	GPtrArray *seen = run->programs.seen;

	space->is_passed_over = true;
	thread->process->is_unseen = true;
	thread->process->knows_trap_action = false;
	if (seen->len <= MOST_NAMED &&
	    !g_ptr_array_find_with_equal_func(seen, thread->process->program, g_str_equal, NULL))
		g_ptr_array_add(seen, g_strdup(thread->process->program));
	if (may_debug(run, thread))
		request_step_aside(space,
				   "it may trace a process itself, so it cannot be followed");
}

void programs_report(const struct run *run)
{
	g_autoptr(GString) seen = g_string_new(NULL);

	for (guint i = 0; i < run->programs.seen->len; i++)
		g_string_append_printf(seen, "%s%s", i ? ", " : "; these were passed over: ",
				       i < MOST_NAMED ? (char *)run->programs.seen->pdata[i]
						      : "...");
	for (char *const *pattern = run->options.programs; *pattern; pattern++)
		if (!g_hash_table_contains(run->programs.matched, *pattern))
			omissions_add(run->catalog->omissions, "no program matches '%s'%s",
				      *pattern, seen->str);
}
