#include "tracer/syscall/effects.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "tracer/syscall/sockets.h"
#include "tracer/syscall/table.h"

#define ANONYMOUS "anon_inode:"

static bool is(const struct syscall *call, const char *effect)
{
	return g_str_equal(table_row(call->number)->result, effect);
}

static bool takes(const struct syscall *call, unsigned index, const char *kind)
{
	const struct syscall_row *row = table_row(call->number);

	return index < row->count && g_str_equal(row->parameters[index].kind->name, kind);
}

static bool duplicates(const struct syscall *call)
{
	int command = (int)call->args[1];

	return is(call, "dup") ||
	       (is(call, "fcntl") && (command == F_DUPFD || command == F_DUPFD_CLOEXEC));
}

static struct argument argument_at(const struct syscall *call, const struct syscall_source *source,
				   unsigned index)
{
	return (struct argument){ .source = source,
				  .call = call,
				  .index = index,
				  .value = call->args[index],
				  .is_output =
					  table_row(call->number)->parameters[index].is_output };
}

static char *name_by_path(const struct syscall *call, const struct syscall_source *source)
{
	unsigned index = takes(call, 0, "at");
	struct argument argument = argument_at(call, source, index);
	char path[PATH_MAX];
	size_t size = argument_peek(&argument, argument.value, path, sizeof(path));

	if (!memchr(path, '\0', size) || (takes(call, index + 1, "constants") &&
					  (call->args[index + 1] & O_TMPFILE) == O_TMPFILE))
		return NULL;
	if (is(call, "memfd"))
		return g_strconcat("/memfd:", path, NULL);
	return descriptors_resolve(source->descriptors, index ? (int)call->args[0] : AT_FDCWD,
				   path);
}

static char *name_by_address(const struct syscall *call, const struct syscall_source *source)
{
	struct argument argument = argument_at(call, source, 1);
	g_autofree char *address = sockets_name_address(&argument);

	return address ? g_strconcat("socket:", address, NULL) : NULL;
}

bool effects_part_descriptors(const struct syscall *call, const struct syscall_source *source)
{
	struct argument argument = argument_at(call, source, 0);
	uint64_t flags = call->args[0];

	if (call->number == SYS_unshare)
		return flags & CLONE_FILES;
	if (call->number == SYS_clone3 ? !argument_peek(&argument, flags, &flags, sizeof(flags))
				       : call->number != SYS_clone)
		return false;
	return !(flags & CLONE_FILES) != !(flags & CLONE_THREAD);
}

char *effects_before(struct syscall *call, const struct syscall_source *source)
{
	struct descriptors *descriptors = source->descriptors;
	const char *effect = table_row(call->number)->result;
	int fd = (int)call->args[0];

	for (unsigned i = 0; i < SYSCALL_ARGS; i++)
		if (takes(call, i, "room"))
			argument_peek(&(struct argument){ .source = source }, call->args[i],
				      &call->room, sizeof(call->room));
	if (!*effect)
		return NULL;
	/* Another thread can be given the number before this call returns. */
	if (is(call, "close") && fd >= 0)
		descriptors_set(descriptors, fd, NULL);
	if (is(call, "close_range") && !call->args[2])
		descriptors_close(descriptors, fd, call->args[1]);
	if (duplicates(call) || is(call, "accept") || (is(call, "chdir") && takes(call, 0, "fd")))
		return g_strdup(descriptors_name(descriptors, fd));
	if (is(call, "path") || is(call, "chdir") || is(call, "memfd"))
		return name_by_path(call, source);
	if (is(call, "connect"))
		return name_by_address(call, source);
	return g_strdup(is(call, "socket") || g_str_has_prefix(effect, ANONYMOUS) ? effect : NULL);
}

void effects_after(const struct syscall *call, const struct syscall_source *source, char *name)
{
	const char *effect = table_row(call->number)->result;
	bool is_connect = is(call, "connect");

	if (!*effect || (call->result < 0 && !(is_connect && call->result == -EINPROGRESS))) {
		g_free(name);
	} else if (is_connect || is(call, "chdir")) {
		descriptors_set(source->descriptors, is_connect ? (int)call->args[0] : AT_FDCWD,
				name);
	} else if (is(call, "accept")) {
		/* It is known by its peer, or else by where it was accepted. */
		char *peer = name_by_address(call, source);

		if (peer || !name || !g_str_has_prefix(name, "socket:") || strchr(name, '['))
			g_clear_pointer(&name, g_free);
		descriptors_set(source->descriptors, (int)call->result, peer ?: name ?: g_strdup("socket"));
	} else if (name || duplicates(call) || is(call, "path")) {
		descriptors_set(source->descriptors, (int)call->result, name);
	}
}

bool effects_need_memory(uint64_t number)
{
	const struct syscall call = { .number = number };

	return *table_row(number)->result || number == SYS_clone3 || takes(&call, 0, "pair") ||
	       takes(&call, 3, "pair");
}
