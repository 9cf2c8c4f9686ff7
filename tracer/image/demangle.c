#include "tracer/image/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

size_t demangle_stem_len(const char *name)
{
	static const char *const suffixes[] = { ".isra.",     ".constprop.", ".part.",
						".lto_priv.", ".llvm.",	     ".localalias" };
	size_t len = strlen(name);

	if (!strchr(name, '.'))
		return len;
	for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
		const char *suffix = strstr(name, suffixes[i]);

		if (suffix)
			len = MIN(len, (size_t)(suffix - name));
	}
	return len;
}

char *demangle_name(const char *name, bool with_parameters)
{
	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
		return NULL;
	size_t len = demangle_stem_len(name);
	g_autofree char *stem = g_strndup(name, len);
	char *plain = cplus_demangle(
		stem, DMGL_AUTO | DMGL_ANSI | (with_parameters ? DMGL_PARAMS | DMGL_RET_DROP : 0));
	char *whole = plain ? g_strconcat(plain, name + len, NULL) : NULL;

	free(plain);
	return whole;
}
