// The version, statuses and the log.
#ifndef BRAZEN_STATUS_H
#define BRAZEN_STATUS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define BRZ_API extern "C" __attribute__((visibility("default")))
#else
#define BRZ_API __attribute__((visibility("default")))
#endif

#define BRZ_VERSION_MAJOR 0
#define BRZ_VERSION_MINOR 1
#define BRZ_VERSION_PATCH 0

// The version of the library in use, as "major.minor.patch".
BRZ_API const char *brz_version(void);

typedef enum brz_status {
    BRZ_OK = 0,
    BRZ_INVALID = 1,       // the request breaks a rule of the API
    BRZ_UNSUPPORTED = 2,   // it is valid, but nothing implements it on this device
    BRZ_UNAVAILABLE = 3,   // a driver, compiler or device is missing
    BRZ_OUT_OF_MEMORY = 4, // on the host or the device
    BRZ_DEVICE_ERROR = 5,  // a driver or compiler failed
} brz_status;

BRZ_API const char *brz_status_name(brz_status status);

// Why this thread's latest failed call failed. Valid until the thread's next call into Brazen.
BRZ_API const char *brz_last_error(void);

typedef enum brz_log_level {
    BRZ_LOG_NONE = 0,
    BRZ_LOG_RUNS = 1,  // warnings, and each run as a line that `brazen bench` replays
    BRZ_LOG_DEBUG = 2, // also errors, compiles, and implementations that decline
} brz_log_level;

typedef void (*brz_log_fn)(const char *line, void *context);

// Overrides BRAZEN_VERBOSE. A NULL `sink` is standard error. Lines reach it one at a time.
BRZ_API void brz_set_log(brz_log_level level, brz_log_fn sink, void *context);

#endif
