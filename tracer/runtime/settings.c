#include "tracer/runtime/settings.h"

#include <glib/gstdio.h>

#include "tracer/target/proc/memory.h"
#include "tracer/target/proc/proc.h"

#define BETWEEN_WORDS " \t\n\r\"'"

static const char *value_of(const struct setting *setting, char **environment)
{
	return g_environ_getenv(environment, setting->variable)
		       ?: (setting->older_variable
				   ? g_environ_getenv(environment, setting->older_variable)
				   : NULL);
}

/* Where the flag last stands as a whole word, or NULL. */
static char *find_flag(const char *text, const char *flag)
{
	char *last = NULL;

	for (char *at = strstr(text, flag); at; at = strstr(at + 1, flag))
		if ((at == text || strchr(BETWEEN_WORDS, at[-1])) &&
		    strchr(BETWEEN_WORDS, at[strlen(flag)]))
			last = at;
	return last;
}

static bool is_left_to_user(const struct setting *setting, char **own)
{
	const char *value = value_of(setting, own);

	if (setting->unless && g_environ_getenv(own, setting->unless))
		return true;
	return value && (!setting->opposite || find_flag(value, setting->value) ||
			 find_flag(value, setting->opposite));
}

static bool apply(const struct setting *setting, struct prepared *prepared, GError **error)
{
	g_autoptr(GString) value = g_string_new(setting->value);
	const char *list = setting->opposite ? value_of(setting, prepared->environment) : NULL;

	if (strstr(value->str, SETTINGS_FOLDER)) {
		prepared->folder = prepared->folder ?: g_dir_make_tmp("ctrace-XXXXXX", error);
		if (!prepared->folder)
			return false;
		g_string_replace(value, SETTINGS_FOLDER, prepared->folder, 0);
	}
	prepared->risk = setting->risk ?: prepared->risk;
	if (list)
		g_string_prepend(g_string_prepend_c(value, ' '), list);
	prepared->environment =
		g_environ_setenv(prepared->environment, setting->variable, value->str, true);
	return true;
}

static char *list_changes(char **own, char **environment)
{
	GString *changes = g_string_new(NULL);

	for (char **entry = environment; *entry; entry++) {
		if (g_strv_contains((const char *const *)own, *entry))
			continue;
		const char *value = strchr(*entry, '=') + 1;
		g_autofree char *quoted = strchr(value, ' ') ? g_shell_quote(value) : NULL;

		g_string_append_printf(changes, "%s%.*s%s", changes->len ? " " : "",
				       (int)(value - *entry), *entry, quoted ?: value);
	}
	return g_string_free(changes, false);
}

bool settings_prepare(const struct setting *settings, struct prepared *prepared, GError **error)
{
	g_auto(GStrv) own = g_get_environ();

	*prepared = (struct prepared){ .environment = g_get_environ() };
	for (const struct setting *setting = settings; setting && setting->variable; setting++)
		if (!is_left_to_user(setting, own) && !apply(setting, prepared, error))
			return false;
	prepared->changes = list_changes(own, prepared->environment);
	return true;
}

void settings_clear(struct prepared *prepared)
{
	g_autoptr(GDir) folder = prepared->folder ? g_dir_open(prepared->folder, 0, NULL) : NULL;

	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		g_autofree char *path = g_build_filename(prepared->folder, name, NULL);

		g_unlink(path);
	}
	if (folder)
		g_rmdir(prepared->folder);
	g_strfreev(prepared->environment);
	g_free(prepared->changes);
	g_free(prepared->folder);
}

/* The last mention counts. One may also be in a file of arguments, which is taken on trust. */
static bool has_flag(const struct setting *setting, char **environment, char **arguments)
{
	g_autofree char *words = g_strjoinv("\n", arguments);
	g_autoptr(GString) others = g_string_new(NULL);

	for (const char *const *other = setting->other_lists; other && *other; other++)
		g_string_append_printf(others, "%s\n", g_environ_getenv(environment, *other) ?: "");
	g_autofree char *all =
		g_strjoin("\n", value_of(setting, environment) ?: "", others->str, words, NULL);
	const char *on = find_flag(all, setting->value), *off = find_flag(all, setting->opposite);

	return on ? !off || off < on : !off && strstr(words, "\n@");
}

static bool is_met(const struct setting *setting, char **environment, char **arguments)
{
	const char *value = value_of(setting, environment);

	if (setting->opposite)
		return has_flag(setting, environment, arguments);
	return value &&
	       (g_str_equal(value, setting->value) || !g_strcmp0(value, setting->also_good));
}

static void append_remedy(GString *remedy, const struct setting *setting)
{
	if (setting->opposite)
		g_string_append_printf(remedy, " %s", setting->value);
	else
		g_string_append_printf(remedy, " %s=%s", setting->variable, setting->value);
}

bool settings_check(const struct setting *settings, int tid, GPtrArray *sentences)
{
	g_auto(GStrv) environment = proc_strings(tid, "environ");
	g_auto(GStrv) arguments = proc_strings(tid, "cmdline");
	g_autoptr(GString) all = g_string_new(NULL);
	g_autoptr(GString) remedy = g_string_new(NULL);
	bool is_usable = true;

	for (const struct setting *setting = settings; setting && setting->variable; setting++) {
		if ((setting->is_required || setting->otherwise) &&
		    !is_met(setting, environment, arguments)) {
			is_usable &= !setting->is_required;
			append_remedy(all, setting);
			append_remedy(remedy, setting);
		}
		/* Neighbours that serve one purpose share a sentence. */
		if (!g_strcmp0(setting->otherwise, setting[1].otherwise))
			continue;
		if (remedy->len && setting->otherwise)
			g_ptr_array_add(sentences,
					g_strdup_printf("%s; restart it with%s", setting->otherwise,
							remedy->str));
		g_string_truncate(remedy, 0);
	}
	if (!is_usable) {
		g_ptr_array_set_size(sentences, 0);
		g_ptr_array_add(
			sentences,
			g_strdup_printf("its methods cannot be seen; restart it with%s", all->str));
	}
	return is_usable;
}

bool settings_would_write_map(const struct setting *settings)
{
	g_auto(GStrv) own = g_get_environ();

	for (const struct setting *setting = settings; setting && setting->variable; setting++)
		if (setting->writes_map && !is_left_to_user(setting, own))
			return true;
	return false;
}

const struct setting *settings_find_refused(const struct setting *settings,
					    const struct image *image)
{
	size_t size = 0;
	const char *file = elf_rawfile(image->elf, &size);

	for (const struct setting *setting = settings; file && setting && setting->variable;
	     setting++)
		if (setting->needs_text &&
		    !memmem(file, size, setting->needs_text, strlen(setting->needs_text)))
			return setting;
	return NULL;
}

/* What is left of the entry is filled with zeroes, which read as empty entries. */
static void take_out_flags(const struct setting *settings, char *entry, char **own)
{
	char *value = strchr(entry, '=') + 1, *end = entry + strlen(entry);

	for (const struct setting *setting = settings; setting->variable; setting++) {
		char *flag =
			is_left_to_user(setting, own) ? NULL : find_flag(value, setting->value);

		if (!flag)
			continue;
		char *rest = flag + strlen(setting->value);

		flag -= flag > value && flag[-1] == ' ';
		memmove(flag, rest, strlen(rest) + 1);
	}
	char *unused = *value || value_of(settings, own) ? value + strlen(value) : entry;

	memset(unused, 0, end - unused);
}

void settings_withdraw(const struct setting *settings, int tid, int memory)
{
	g_auto(GStrv) own = g_get_environ();
	g_auto(GStrv) environment = proc_strings(tid, "environ");
	g_autofree char *start = g_strconcat(settings->variable, "=", NULL);
	uint64_t addr = proc_environment_start(tid);

	for (char **entry = environment; addr && *entry; entry++) {
		size_t len = strlen(*entry);

		if (g_str_has_prefix(*entry, start)) {
			take_out_flags(settings, *entry, own);
			memory_write(memory, addr, *entry, len);
		}
		addr += len + 1;
	}
}
