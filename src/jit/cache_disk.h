// Binaries on disk, keyed on the compiler and the whole source. Any failure is only a miss.
#pragma once

#include "runtime/backend.h"

typedef struct brz_disk_cache {
    char *folder; // NULL: off
    int64_t limit_bytes;
} brz_disk_cache;

// Reads BRAZEN_CACHE_DIR and BRAZEN_CACHE_MB, and changes no file.
brz_status brz_disk_cache_open(brz_disk_cache *disk);
void brz_disk_cache_close(brz_disk_cache *disk);

bool brz_disk_cache_read(const brz_disk_cache *disk, const char *compiler, const char *source,
                         brz_binary_code *code);
void brz_disk_cache_write(const brz_disk_cache *disk, const char *compiler, const char *source,
                          const brz_binary_code *code);
