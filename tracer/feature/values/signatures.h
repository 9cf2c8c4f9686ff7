/* What is known of each function's values. libdw allows only one thread. */
#pragma once

#include "tracer/feature/options.h"
#include "tracer/image/dwarf/types.h"
#include "tracer/patch/loaded_modules.h"
#include "tracer/syscall/libc_calls.h"

struct known {
	const struct signature *signature; /* from --signature or else from DWARF; or NULL */
	struct libc_function *libc; /* NULL unless it is one of those */
	GArray *routes; /* for the query, or NULL */
	bool shows_values;
	bool has_been_sought;
	bool result_is_read; /* by some caller, so the compiler has not dropped it */
};

struct signatures;

struct signatures *signatures_new(const struct feature_options *options, GError **error);
void signatures_free(struct signatures *signatures);
struct types *signatures_types(const struct signatures *signatures);
/* Looks for it, and keeps it. The result is good until the next call. */
const struct known *signatures_find(struct signatures *signatures, struct catalog *catalog,
				    struct routine *routine);
/* What has been found, which may be nothing. `routine` may be NULL. */
struct known signatures_of(const struct signatures *signatures, const struct routine *routine);
/* Whether a call that is returning has a result. A compiler may drop one that no caller reads. */
bool signatures_has_result(struct signatures *signatures, const struct routine *routine,
			   const struct loaded_modules *modules, uint64_t return_address);
/* Appends a sentence for each declaration that names no traced function. */
void signatures_warn(const struct signatures *signatures, GPtrArray *warnings);
