#include "tracer/target/exec_path.h"

#include <elf.h>
#include <fcntl.h>
#include <glib.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tracer/target/proc/memory.h"
#include "tracer/target/proc/proc.h"

enum {
	MAX_INTERPRETERS = 5,
	FIRST_LINE = 256,
};

/* In ctrace's own hands, a path through "self" would lead to ctrace. */
static char *translate(int tid, int folder, const char *name)
{
	static const char *const own[][2] = {
		{ "/proc/self/", "" },
		{ "/proc/thread-self/", "" },
		{ "/dev/fd/", "fd/" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(own); i++)
		if (g_str_has_prefix(name, own[i][0]))
			return g_strdup_printf("/proc/%d/%s%s", tid, own[i][1],
					       name + strlen(own[i][0]));
	if (*name == '/' || folder == AT_FDCWD)
		return g_strdup_printf("/proc/%d/%s/%s", tid, *name == '/' ? "root" : "cwd", name);
	return g_strdup_printf("/proc/%d/fd/%d%s%s", tid, folder, *name ? "/" : "", name);
}

/* NULL unless it is a script. */
static char *interpreter_of(const char *path)
{
	char line[FIRST_LINE + 1] = { 0 };
	int fd = g_file_test(path, G_FILE_TEST_IS_REGULAR)
			 ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
			 : -1;

	if (fd < 0)
		return NULL;
	bool is_script = read(fd, line, FIRST_LINE) > 0 && g_str_has_prefix(line, "#!");
	const char *name = line + 2 + strspn(line + 2, " \t");

	close(fd);
	return is_script ? g_strndup(name, strcspn(name, " \t\n")) : NULL;
}

static char *find(int tid, int folder, const char *name)
{
	char *path = translate(tid, folder, name);

	for (int i = 0; i < MAX_INTERPRETERS; i++) {
		g_autofree char *interpreter = interpreter_of(path);

		if (!interpreter)
			break;
		g_free(path);
		path = translate(tid, AT_FDCWD, interpreter);
	}
	return path;
}

char *exec_path_of_call(int memory, const struct regs *regs)
{
	bool has_folder = regs_next_syscall(regs) == SYS_execveat;
	char name[PATH_MAX + 1] = { 0 };

	if (pread(memory, name, PATH_MAX, (off_t)regs_syscall_arg(regs, has_folder)) <= 0)
		return NULL;
	return find((int)regs->tid, has_folder ? (int)regs_syscall_arg(regs, 0) : AT_FDCWD, name);
}

char *exec_path_of_name(int tid, const char *name)
{
	return find(tid, AT_FDCWD, name);
}

char *exec_path_as_given(int tid)
{
	char path[PATH_MAX] = { 0 };
	int memory = memory_open(tid, NULL);

	if (memory < 0)
		return NULL;
	/* It lies at the very top of the stack, so the read is short. */
	memory_read(memory, proc_auxv(tid, AT_EXECFN), path, sizeof(path) - 1);
	close(memory);
	return g_strdup(path);
}

char *exec_path_name_of(int tid, const char *path)
{
	g_autofree char *link = g_strdup_printf("/proc/%d/exe", tid);
	g_autofree char *program = g_file_read_link(link, NULL);
	g_autofree char *given = g_strcmp0(program, path) ? NULL : exec_path_as_given(tid);
	bool is_name =
		given && !g_str_has_prefix(given, "/proc/") && !g_str_has_prefix(given, "/dev/");
	g_autofree char *found = is_name ? g_strdup_printf("/proc/%d/%s/%s", tid,
							   *given == '/' ? "root" : "cwd", given)
					 : NULL;
	struct stat run, named;

	return g_path_get_basename(found && !stat(link, &run) && !stat(found, &named) &&
						   run.st_dev == named.st_dev &&
						   run.st_ino == named.st_ino
					   ? given
					   : path);
}
