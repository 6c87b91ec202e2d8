#include "harness.h"

#include <string.h>

bool test_status(const char *file, int line, const char *call, brz_status got, brz_status want,
                 const char *words) {
    if (got != want) {
        test_fail(file, line, "%s gave %s (%s), not %s", call, brz_status_name(got),
                  got ? brz_last_error() : "no error", brz_status_name(want));
        return false;
    }
    if (words && !strstr(brz_last_error(), words)) {
        test_fail(file, line, "%s said \"%s\", which lacks \"%s\"", call, brz_last_error(), words);
        return false;
    }
    test_pass();
    return true;
}
