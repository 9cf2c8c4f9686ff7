/*
 * Gathers changes to a range of a target's code, so that each page is read once and written
 * once. Several threads may match and write at one time, as long as they write different bytes.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct edit;

struct edit *edit_new(int memory, uint64_t start, uint64_t size);
void edit_free(struct edit *edit);
/* These come before the first match. With many places to change, pages are read in runs. */
void edit_expect_places(struct edit *edit, size_t count);
void edit_expect_delay(struct edit *edit);
/* Whether the target, as edited so far, holds these bytes. */
bool edit_matches(struct edit *edit, uint64_t addr, const uint8_t *bytes, size_t size);
/* The bytes must have been matched, which is what shows that they can be read. */
void edit_write(struct edit *edit, uint64_t addr, const uint8_t *bytes, size_t size);
/* For when the descriptor has been replaced. */
void edit_set_memory(struct edit *edit, int memory);
/*
 * Writes one byte of each changed page back as it is. The target may be running. That makes the
 * kernel copy the page now, which is most of the cost of a commit.
 */
void edit_touch(const struct edit *edit);
/* Once, after an expected delay: whether each changed page is still as it was read. */
bool edit_is_current(struct edit *edit);
/* The target must be stopped. After a failure, some pages may have been written. */
bool edit_commit(struct edit *edit, GError **error);
/* Writes the first `head_len` bytes of the range only once all the rest is in place. */
bool edit_commit_head_last(struct edit *edit, unsigned head_len);
/* Of the pages that have been written, for digests_hold(). */
GArray *edit_digests(const struct edit *edit);
