#include "tests/unit/suites.h"

#include <stdlib.h>

enum {
	TIMEOUT_S = 60
};

static Suite *all_tests(void)
{
	static Suite *suite;

	if (!suite)
		suite = suite_create("ctrace");
	return suite;
}

void suites_add(const char *file, const TTest *test, int runs)
{
	TCase *group = tcase_create(file);

	tcase_set_timeout(group, TIMEOUT_S);
	tcase_add_loop_test(group, test, 0, runs);
	suite_add_tcase(all_tests(), group);
}

int main(void)
{
	SRunner *runner = srunner_create(all_tests());

	srunner_run_all(runner, CK_ENV);
	int failed = srunner_ntests_failed(runner);

	srunner_free(runner);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
