/* One argument of a system call, as it is being spelled into a detail. */
#pragma once

#include "tracer/syscall/constants.h"
#include "tracer/syscall/descriptors.h"
#include "tracer/target/regs.h"
#include "tracer/trace/detail.h"

struct syscall {
	uint64_t number;
	uint64_t args[SYSCALL_ARGS];
	int64_t result;
	uint32_t room; /* for an address or an option that it writes */
};

/* What is known of the thread that makes a call. */
struct syscall_source {
	/* Returns how many bytes there were. */
	size_t (*peek)(void *context, uint64_t addr, void *bytes, size_t size);
	void *context;
	struct descriptors *descriptors;
	uint32_t max_string;
	bool is_stopped;
	bool shows_files;
};

struct argument {
	GString *detail;
	const struct syscall_source *source;
	const struct syscall *call;
	const struct constants *constants;
	unsigned index;
	uint64_t value;
	bool is_output;
};

/* Reads what it points to. If that is not at hand, puts its address instead and returns false. */
bool argument_read(const struct argument *argument, void *bytes, size_t size);
size_t argument_peek(const struct argument *argument, uint64_t addr, void *bytes, size_t size);
/* For a source whose context is a struct value_source. */
size_t argument_peek_values(void *context, uint64_t addr, void *bytes, size_t size);
/* The argument after it. */
uint64_t argument_next(const struct argument *argument);

/* Each puts `key` first, unless it is NULL. */
void argument_put_number(GString *detail, const char *key, int64_t number);
void argument_put_address(GString *detail, const char *key, uint64_t addr);
void argument_put_constants(GString *detail, const char *key, const struct constants *constants,
			    uint32_t value);
void argument_put_fd(const struct argument *argument, const char *key, int fd);
/* The first of so many bytes of the target's. */
void argument_put_bytes(const struct argument *argument, const char *key, uint64_t addr,
			uint64_t size);

/* It ends at a NUL, or after `room` bytes. */
void argument_put_string(const struct argument *argument, uint64_t addr, uint64_t room);

/* A word's text is appended to the detail between these two. */
GString *argument_begin_word(GString *detail, const char *key);
void argument_end_word(GString *detail);
