#include "tracer/base/error.h"

#include <errno.h>

static GQuark domain(void)
{
	return g_quark_from_static_string("ctrace");
}

bool error_set(GError **error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_propagate_error(error, g_error_new_valist(domain(), 0, format, args));
	va_end(args);
	return false;
}

bool error_set_errno(GError **error, const char *format, ...)
{
	int code = errno;
	va_list args;

	va_start(args, format);
	g_autofree char *what = g_strdup_vprintf(format, args);
	va_end(args);
	g_set_error(error, domain(), code, "%s: %s", what, g_strerror(code));
	return false;
}
