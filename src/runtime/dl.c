#include "runtime/dl.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

brz_status brz_dl_open(const char *const paths[], int count, void **library) {
    bool complained = false;
    for (int i = 0; i < count; i++) {
        if (!paths[i]) continue;
        *library = dlopen(paths[i], RTLD_NOW | RTLD_LOCAL);
        if (*library) return BRZ_OK;
        const char *complaint = dlerror();
        if (!complained) brz_set_error("%s", complaint);
        complained = true;
    }
    return BRZ_UNAVAILABLE;
}

brz_status brz_dl_bind(void *library, const brz_symbol symbols[], int count, void *table) {
    for (int i = 0; i < count; i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address && !symbols[i].optional)
            return brz_fail(BRZ_UNAVAILABLE, "it lacks %s", symbols[i].name);
        memcpy((char *)table + symbols[i].offset, &address, sizeof address);
    }
    return BRZ_OK;
}

void brz_dl_name_build(void *library, char build[BRZ_DL_BUILD_BYTES]) {
    struct link_map *map = NULL;
    struct stat about = {0};
    const char *path = dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) == 0 ? map->l_name : "";
    const char *slash = strrchr(path, '/');
    stat(path, &about);
    snprintf(build, BRZ_DL_BUILD_BYTES, "%.64s (%lld bytes, of %lld)", slash ? slash + 1 : path,
             (long long)about.st_size, (long long)about.st_mtime);
}

void brz_outcome_keep(brz_outcome *outcome, brz_status status) {
    outcome->status = status;
    if (status) snprintf(outcome->message, sizeof outcome->message, "%s", brz_last_error());
}

brz_status brz_outcome_replay(const brz_outcome *outcome) {
    return outcome->status ? brz_fail(outcome->status, "%s", outcome->message) : BRZ_OK;
}

const char *brz_setting(const char *name) {
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}
