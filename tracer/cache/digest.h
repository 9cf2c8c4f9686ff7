/* A fast hash of many bytes. It shows accidents, and is no defence against a forger. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct digest {
	uint64_t words[2];
};

struct digest digest_of(const void *bytes, size_t size);
