/* Lets each test file add its own tests, so that no list has to be kept in step. */
#pragma once

#include <check.h>

void suites_add(const char *file, const TTest *test, int runs);

/* A test whose body sees _i go from 0 to runs - 1. */
#define TEST_LOOP(name, runs) \
	static void register_##name(void) __attribute__((constructor)); \
	static void body_##name(int _i); \
	START_TEST(name) \
	{ \
		body_##name(_i); \
	} \
	END_TEST \
	static void register_##name(void) \
	{ \
		suites_add(__FILE__, name, runs); \
	} \
	static void body_##name(int _i __attribute__((unused)))

#define TEST(name) TEST_LOOP(name, 1)
