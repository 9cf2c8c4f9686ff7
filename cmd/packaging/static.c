/*
 * The static program is linked with these in place of glibc's own. Those load the host's shared
 * libraries, and so a second glibc, which works only if it is the very version that was linked.
 */
#include <errno.h>
#include <stddef.h>

void *static_dlopen(void) __asm__("__wrap_dlopen");
void *static_getpwuid(void) __asm__("__wrap_getpwuid");
int static_getpwuid_r(void) __asm__("__wrap_getpwuid_r");
int static_getpwnam_r(void) __asm__("__wrap_getpwnam_r");

/* libdw asks for libdebuginfod, and does without it. */
void *static_dlopen(void)
{
	return NULL;
}

/* GLib refers to these three to find a home folder, which ctrace never asks for. */
void *static_getpwuid(void)
{
	return NULL;
}

int static_getpwuid_r(void)
{
	return ENOSYS;
}

int static_getpwnam_r(void)
{
	return ENOSYS;
}
