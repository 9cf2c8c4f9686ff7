#include "tracer/syscall/constants.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <locale.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SA_RESTORER 0x04000000 /* the C library keeps it to itself */
#define ALL UINT32_MAX
#define MOST_ERRNO 256

/* The names, with ", " between them, and their values in the same order. */
struct names {
	const char *text;
	const uint32_t *values;
};

#define NAMES(...) (&(const struct names){ #__VA_ARGS__, (const uint32_t[]){ __VA_ARGS__ } })

struct constants {
	const char *name;
	uint32_t field; /* the bits that hold one of `choices`; the rest are `flags` */
	const struct names *choices;
	const struct names *flags;
	const char *zero;
};

static const struct constants sets[] = {
	{ "OPEN", O_ACCMODE, NAMES(O_RDONLY, O_WRONLY, O_RDWR),
	  NAMES(O_CREAT, O_EXCL, O_NOCTTY, O_TRUNC, O_APPEND, O_NONBLOCK, O_SYNC, O_DSYNC, O_DIRECT,
		O_TMPFILE, O_NOFOLLOW, O_NOATIME, O_CLOEXEC, O_PATH, O_DIRECTORY, O_ASYNC),
	  NULL },
	{ "CLOEXEC", 0, NULL, NAMES(O_NONBLOCK, O_DIRECT, O_CLOEXEC), NULL },
	{ "FD", 0, NULL, NAMES(FD_CLOEXEC), NULL },
	{ "FCNTL", ALL,
	  NAMES(F_DUPFD, F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_GETLK, F_SETLK, F_SETLKW, F_SETOWN,
		F_GETOWN, F_OFD_GETLK, F_OFD_SETLK, F_OFD_SETLKW, F_DUPFD_CLOEXEC, F_SETPIPE_SZ,
		F_GETPIPE_SZ, F_ADD_SEALS, F_GET_SEALS),
	  NULL, NULL },
	{ "IOCTL", ALL,
	  NAMES(TCGETS, TCSETS, TCSETSW, TCSETSF, TIOCGPGRP, TIOCSPGRP, TIOCGWINSZ, TIOCSWINSZ,
		TIOCSCTTY, FIONREAD, FIONBIO, FIOASYNC, FIOCLEX, FIONCLEX),
	  NULL, NULL },
	{ "FLOCK", 0, NULL, NAMES(LOCK_SH, LOCK_EX, LOCK_NB, LOCK_UN), NULL },
	{ "SEEK", ALL, NAMES(SEEK_SET, SEEK_CUR, SEEK_END, SEEK_DATA, SEEK_HOLE), NULL, NULL },
	{ "FADVISE", ALL,
	  NAMES(POSIX_FADV_NORMAL, POSIX_FADV_RANDOM, POSIX_FADV_SEQUENTIAL, POSIX_FADV_WILLNEED,
		POSIX_FADV_DONTNEED, POSIX_FADV_NOREUSE),
	  NULL, NULL },
	{ "AT", 0, NULL,
	  NAMES(AT_SYMLINK_NOFOLLOW, AT_SYMLINK_FOLLOW, AT_NO_AUTOMOUNT, AT_EMPTY_PATH), NULL },
	{ "FACCESSAT", 0, NULL, NAMES(AT_SYMLINK_NOFOLLOW, AT_EACCESS, AT_EMPTY_PATH), NULL },
	{ "UNLINKAT", 0, NULL, NAMES(AT_REMOVEDIR), NULL },
	{ "ACCESS", 0, NULL, NAMES(R_OK, W_OK, X_OK), "F_OK" },
	{ "RENAME", 0, NULL, NAMES(RENAME_NOREPLACE, RENAME_EXCHANGE, RENAME_WHITEOUT), NULL },
	{ "FILE", S_IFMT, NAMES(S_IFREG, S_IFDIR, S_IFLNK, S_IFCHR, S_IFBLK, S_IFIFO, S_IFSOCK),
	  NAMES(S_ISUID, S_ISGID, S_ISVTX), NULL },
	{ "MEMFD", 0, NULL, NAMES(MFD_CLOEXEC, MFD_ALLOW_SEALING, MFD_HUGETLB), NULL },
	{ "FAMILY", ALL,
	  NAMES(AF_UNSPEC, AF_UNIX, AF_INET, AF_INET6, AF_NETLINK, AF_PACKET, AF_VSOCK), NULL,
	  NULL },
	{ "SOCKET", 0xf, NAMES(SOCK_STREAM, SOCK_DGRAM, SOCK_RAW, SOCK_SEQPACKET),
	  NAMES(SOCK_CLOEXEC, SOCK_NONBLOCK), NULL },
	{ "SOCKET_FLAGS", 0, NULL, NAMES(SOCK_CLOEXEC, SOCK_NONBLOCK), NULL },
	{ "PROTOCOL", ALL,
	  NAMES(IPPROTO_IP, IPPROTO_ICMP, IPPROTO_TCP, IPPROTO_UDP, IPPROTO_ICMPV6, IPPROTO_RAW),
	  NULL, NULL },
	{ "MSG", 0, NULL,
	  NAMES(MSG_OOB, MSG_PEEK, MSG_DONTROUTE, MSG_CTRUNC, MSG_TRUNC, MSG_DONTWAIT, MSG_EOR,
		MSG_WAITALL, MSG_ERRQUEUE, MSG_NOSIGNAL, MSG_MORE, MSG_FASTOPEN, MSG_CMSG_CLOEXEC),
	  NULL },
	{ "LEVEL", ALL, NAMES(SOL_IP, SOL_SOCKET, SOL_TCP, SOL_IPV6), NULL, NULL },
	{ "SOL_SOCKET", ALL,
	  NAMES(SO_REUSEADDR, SO_TYPE, SO_ERROR, SO_BROADCAST, SO_SNDBUF, SO_RCVBUF, SO_KEEPALIVE,
		SO_LINGER, SO_REUSEPORT, SO_PASSCRED, SO_PEERCRED, SO_RCVTIMEO, SO_SNDTIMEO,
		SO_ACCEPTCONN),
	  NULL, NULL },
	{ "SOL_TCP", ALL,
	  NAMES(TCP_NODELAY, TCP_CORK, TCP_KEEPIDLE, TCP_KEEPINTVL, TCP_KEEPCNT, TCP_DEFER_ACCEPT,
		TCP_INFO, TCP_QUICKACK, TCP_USER_TIMEOUT, TCP_FASTOPEN),
	  NULL, NULL },
	{ "SHUTDOWN", ALL, NAMES(SHUT_RD, SHUT_WR, SHUT_RDWR), NULL, NULL },
	{ "PROT", 0, NULL, NAMES(PROT_READ, PROT_WRITE, PROT_EXEC, PROT_GROWSDOWN), "PROT_NONE" },
	{ "MAP", MAP_TYPE, NAMES(MAP_SHARED, MAP_PRIVATE, MAP_SHARED_VALIDATE),
	  NAMES(MAP_FIXED, MAP_ANONYMOUS, MAP_NORESERVE, MAP_POPULATE, MAP_NONBLOCK, MAP_GROWSDOWN,
		MAP_DENYWRITE, MAP_LOCKED, MAP_STACK, MAP_HUGETLB, MAP_FIXED_NOREPLACE),
	  NULL },
	{ "MREMAP", 0, NULL, NAMES(MREMAP_MAYMOVE, MREMAP_FIXED), NULL },
	{ "MADVISE", ALL,
	  NAMES(MADV_NORMAL, MADV_RANDOM, MADV_SEQUENTIAL, MADV_WILLNEED, MADV_DONTNEED, MADV_FREE,
		MADV_REMOVE, MADV_DONTFORK, MADV_DOFORK, MADV_HUGEPAGE, MADV_NOHUGEPAGE,
		MADV_DONTDUMP, MADV_DODUMP, MADV_WIPEONFORK),
	  NULL, NULL },
	{ "MSYNC", 0, NULL, NAMES(MS_ASYNC, MS_SYNC, MS_INVALIDATE), NULL },
	{ "CLONE", 0, NULL,
	  NAMES(CLONE_VM, CLONE_FS, CLONE_FILES, CLONE_SIGHAND, CLONE_PIDFD, CLONE_VFORK,
		CLONE_PARENT, CLONE_THREAD, CLONE_NEWNS, CLONE_SYSVSEM, CLONE_SETTLS,
		CLONE_PARENT_SETTID, CLONE_CHILD_CLEARTID, CLONE_UNTRACED, CLONE_CHILD_SETTID,
		CLONE_NEWUTS, CLONE_NEWIPC, CLONE_NEWUSER, CLONE_NEWPID, CLONE_NEWNET, SIGCHLD),
	  NULL },
	{ "WAIT", 0, NULL, NAMES(WNOHANG, WSTOPPED, WCONTINUED, __WALL), NULL },
	{ "WAITID", 0, NULL, NAMES(WNOHANG, WEXITED, WSTOPPED, WCONTINUED, WNOWAIT, __WALL), NULL },
	{ "IDTYPE", ALL, NAMES(P_ALL, P_PID, P_PGID), NULL, NULL },
	{ "PRCTL", ALL,
	  NAMES(PR_SET_PDEATHSIG, PR_GET_DUMPABLE, PR_SET_DUMPABLE, PR_SET_NAME, PR_GET_NAME,
		PR_SET_SECCOMP, PR_CAPBSET_READ, PR_SET_TIMERSLACK, PR_SET_CHILD_SUBREAPER,
		PR_SET_NO_NEW_PRIVS),
	  NULL, NULL },
	{ "RLIMIT", ALL,
	  NAMES(RLIMIT_CPU, RLIMIT_FSIZE, RLIMIT_DATA, RLIMIT_STACK, RLIMIT_CORE, RLIMIT_NPROC,
		RLIMIT_NOFILE, RLIMIT_MEMLOCK, RLIMIT_AS),
	  NULL, NULL },
	{ "RUSAGE", ALL, NAMES(RUSAGE_SELF, RUSAGE_CHILDREN, RUSAGE_THREAD), NULL, NULL },
	{ "RANDOM", 0, NULL, NAMES(GRND_NONBLOCK, GRND_RANDOM), NULL },
	{ "SIGMASK", ALL, NAMES(SIG_BLOCK, SIG_UNBLOCK, SIG_SETMASK), NULL, NULL },
	{ "SIGACTION", 0, NULL,
	  NAMES(SA_RESTORER, SA_ONSTACK, SA_RESTART, SA_NODEFER, SA_RESETHAND, SA_SIGINFO,
		SA_NOCLDSTOP, SA_NOCLDWAIT),
	  NULL },
	{ "CLOCK", ALL,
	  NAMES(CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_PROCESS_CPUTIME_ID, CLOCK_THREAD_CPUTIME_ID,
		CLOCK_MONOTONIC_RAW, CLOCK_REALTIME_COARSE, CLOCK_MONOTONIC_COARSE, CLOCK_BOOTTIME),
	  NULL, NULL },
	{ "LOCALE", ALL,
	  NAMES(LC_CTYPE, LC_NUMERIC, LC_TIME, LC_COLLATE, LC_MONETARY, LC_MESSAGES, LC_ALL), NULL,
	  NULL },
	{ "DLOPEN", 0, NULL, NAMES(RTLD_LAZY, RTLD_NOW, RTLD_NOLOAD, RTLD_GLOBAL, RTLD_NODELETE),
	  NULL },
	{ "TIMER", 0, NULL, NAMES(TIMER_ABSTIME), NULL },
	{ "POLL", 0, NULL,
	  NAMES(POLLIN, POLLPRI, POLLOUT, POLLERR, POLLHUP, POLLNVAL, POLLRDNORM, POLLRDBAND,
		POLLWRNORM, POLLRDHUP),
	  NULL },
	{ "EPOLL", 0, NULL,
	  NAMES(EPOLLIN, EPOLLPRI, EPOLLOUT, EPOLLERR, EPOLLHUP, EPOLLRDHUP, EPOLLEXCLUSIVE,
		EPOLLONESHOT, EPOLLET),
	  NULL },
	{ "EPOLL_CREATE", 0, NULL, NAMES(EPOLL_CLOEXEC), NULL },
	{ "EPOLL_CTL", ALL, NAMES(EPOLL_CTL_ADD, EPOLL_CTL_DEL, EPOLL_CTL_MOD), NULL, NULL },
	{ "EVENTFD", 0, NULL, NAMES(EFD_SEMAPHORE, EFD_CLOEXEC, EFD_NONBLOCK), NULL },
	{ "FUTEX", 0xff,
	  NAMES(FUTEX_WAIT, FUTEX_WAIT_PRIVATE, FUTEX_WAKE, FUTEX_WAKE_PRIVATE, FUTEX_REQUEUE,
		FUTEX_REQUEUE_PRIVATE, FUTEX_CMP_REQUEUE, FUTEX_CMP_REQUEUE_PRIVATE, FUTEX_WAKE_OP,
		FUTEX_WAKE_OP_PRIVATE, FUTEX_LOCK_PI, FUTEX_LOCK_PI_PRIVATE, FUTEX_UNLOCK_PI,
		FUTEX_UNLOCK_PI_PRIVATE, FUTEX_TRYLOCK_PI, FUTEX_TRYLOCK_PI_PRIVATE, FUTEX_LOCK_PI2,
		FUTEX_LOCK_PI2_PRIVATE, FUTEX_WAIT_BITSET, FUTEX_WAIT_BITSET_PRIVATE,
		FUTEX_WAKE_BITSET, FUTEX_WAKE_BITSET_PRIVATE),
	  NAMES(FUTEX_CLOCK_REALTIME), NULL },
};

const struct constants *constants_find(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(sets); i++)
		if (g_str_equal(sets[i].name, name))
			return &sets[i];
	return NULL;
}

static void add(GString *text, size_t start, const char *name, size_t len)
{
	if (text->len > start)
		g_string_append_c(text, '|');
	g_string_append_len(text, name, (gssize)len);
}

/* Returns the bits that are left. */
static uint32_t add_names(GString *text, size_t start, const struct names *names, uint32_t field,
			  uint32_t value)
{
	const char *at = names ? names->text : "";

	for (unsigned i = 0; *at; i++) {
		size_t len = strcspn(at, ",");
		uint32_t known = names->values[i];

		if (field ? (value & field) == known : (value & known) == known) {
			add(text, start, at, len);
			value &= ~known;
			if (field)
				break;
		}
		at += len + strspn(at + len, ", ");
	}
	return value;
}

void constants_spell(GString *text, const struct constants *constants, uint32_t value)
{
	size_t start = text->len;

	value = add_names(text, start, constants->choices, constants->field, value);
	value = add_names(text, start, constants->flags, 0, value);
	if (value)
		g_string_append_printf(text, "%s%#x", text->len > start ? "|" : "", value);
	else if (text->len == start)
		g_string_append(text, constants->zero ?: "0");
}

void constants_spell_signal(GString *text, int signal)
{
	if (signal > 0 && sigabbrev_np(signal))
		g_string_append_printf(text, "SIG%s",
				       signal == SIGIO ? "IO" : sigabbrev_np(signal));
	else if (signal == __SIGRTMIN)
		g_string_append(text, "SIGRTMIN");
	else if (signal > __SIGRTMIN && signal <= __SIGRTMAX)
		g_string_append_printf(text, "SIGRT_%d", signal - __SIGRTMIN);
	else
		g_string_append_printf(text, "%d", signal);
}

static bool find_in(const struct names *names, const char *name, uint64_t *value)
{
	const char *at = names ? names->text : "";

	for (unsigned i = 0; *at; i++) {
		size_t len = strcspn(at, ",");

		*value = names->values[i];
		if (len == strlen(name) && !strncmp(at, name, len))
			return true;
		at += len + strspn(at + len, ", ");
	}
	return false;
}

static bool find_value(const char *name, uint64_t *value)
{
	if (g_ascii_isdigit(*name))
		return g_ascii_string_to_unsigned(name + 2 * g_str_has_prefix(name, "0x"), 16, 0,
						  UINT64_MAX, value, NULL) &&
		       (name[1] == 'x' || !name[1]);
	for (*value = 1; *value < MOST_ERRNO; ++*value)
		if ((*name == 'E' && !g_strcmp0(name, strerrorname_np((int)*value))) ||
		    (g_str_has_prefix(name, "SIG") &&
		     !g_strcmp0(name + strlen("SIG"), sigabbrev_np((int)*value))))
			return true;
	for (const struct constants *set = sets; set < sets + G_N_ELEMENTS(sets); set++) {
		if (find_in(set->choices, name, value) || find_in(set->flags, name, value))
			return true;
		*value = 0;
		if (!g_strcmp0(set->zero, name))
			return true;
	}
	return false;
}

bool constants_value(const char *spelled, uint64_t *value)
{
	g_auto(GStrv) names =
		g_ascii_isupper(*spelled) || *spelled == '_' ? g_strsplit(spelled, "|", -1) : NULL;
	uint64_t one;

	*value = 0;
	for (char **name = names; name && *name; name++, *value |= one)
		if (!find_value(*name, &one))
			return false;
	return names;
}
