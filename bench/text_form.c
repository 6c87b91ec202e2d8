#include "text_form.h"

#include <stdlib.h>
#include <string.h>

#include "cases.h"
#include "support.h"

problem *race_describe(const char *line) {
    case_reader reader = {0};
    case_list cases = {0};
    char *words = formatted("%s", line);
    brz_status status = BRZ_OK;
    for (char *rest = words; rest && !status;)
        status = case_reader_take(&reader, strsep(&rest, " "), &cases);
    if (!status && cases.count != 1) status = expected("one case", line);
    problem *p = status ? NULL : case_describe(cases.at, NULL);
    free(words);
    case_reader_reset(&reader);
    cases_free(&cases);
    if (!p || p->verdict == VERDICT_PASSED) return p;
    brz_set_error("%s: %s", p->verdict == VERDICT_UNIMPLEMENTED ? "unimplemented" : "invalid",
                  p->reason);
    free(p);
    return NULL;
}

const void *race_descriptor(const problem *p) { return p->desc; }
const char *race_error(void) { return brz_last_error(); }
