// Statuses, their messages, and callers' sized structs.
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/base.h"

#define QUOTED(token) #token
#define VERSION(major, minor, patch) QUOTED(major) "." QUOTED(minor) "." QUOTED(patch)

static _Thread_local char last_error[BRZ_MESSAGE_BYTES];

const char *brz_version(void) {
    return VERSION(BRZ_VERSION_MAJOR, BRZ_VERSION_MINOR, BRZ_VERSION_PATCH);
}

const char *brz_status_name(brz_status status) {
    switch (status) {
    case BRZ_OK: return "ok";
    case BRZ_INVALID: return "invalid";
    case BRZ_UNSUPPORTED: return "unsupported";
    case BRZ_UNAVAILABLE: return "unavailable";
    case BRZ_OUT_OF_MEMORY: return "out of memory";
    case BRZ_DEVICE_ERROR: return "device error";
    }
    return "unknown status";
}

const char *brz_last_error(void) { return last_error; }

void brz_set_error(const char *format, ...) {
    char message[BRZ_MESSAGE_BYTES];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    brz_debug("error: %s", message);
    memcpy(last_error, message, strlen(message) + 1);
}

brz_status brz_import(const char *what, void *ours, size_t our_size, const void *theirs,
                      size_t their_size, size_t first_size) {
    enum { IMPLAUSIBLE_SIZE = 4096 }; // an unset size must not send us far into the caller's memory
    // Every struct holds pointers, and a size in between could cut one in half.
    if (their_size < first_size || their_size >= IMPLAUSIBLE_SIZE || their_size % sizeof(void *))
        return brz_fail(BRZ_INVALID, "%s has size %zu; set it to the size of its struct, %zu", what,
                        their_size, our_size);
    for (size_t at = our_size; at < their_size; at++)
        if (((const char *)theirs)[at])
            return brz_fail(BRZ_UNSUPPORTED, "%s sets a field at byte %zu, newer than Brazen %s",
                            what, at, brz_version());
    memset(ours, 0, our_size);
    memcpy(ours, theirs, their_size < our_size ? their_size : our_size);
    return BRZ_OK;
}
