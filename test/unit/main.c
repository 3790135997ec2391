/* Runs the unit tests. CK_RUN_CASE=test_quantity.c runs one file's. */
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/log.h"
#include "fixtures.h"
#include "suite.h"

enum {
    TIMEOUT_SECONDS = 120,
};

static Suite *suite;

void register_test(const char *file, const TTest *test, int repeats)
{
    static const char *current_file;
    static TCase *current_case;

    if (!suite) {
        suite = suite_create("slicewise");
    }
    if (!current_file || strcmp(file, current_file) != 0) {
        current_file = file;
        current_case = tcase_create(strrchr(file, '/') + 1);
        tcase_set_timeout(current_case, TIMEOUT_SECONDS);
        tcase_add_checked_fixture(current_case, NULL, fixtures_free);
        suite_add_tcase(suite, current_case);
    }
    tcase_add_loop_test(current_case, test, 0, repeats);
}

int main(void)
{
    json_init();
    log_configure(LOG_ERROR, LOG_AS_TEXT);

    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_NORMAL);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
