// For libFuzzer: damages a cache entry as the input says. It must then be a miss, or be intact.
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "jit/cache_disk.h"
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char folder[] = P_tmpdir "/brazen-fuzz-XXXXXX", binary[] = "the compiler's output";
static const brz_disk_cache disk = {folder, 1 << 20};
static const brz_binary_code intact = {binary, sizeof binary, {168, 8, 16, 1}};
static glob_t files;
static uint8_t entry[256];
static size_t entry_bytes;

static void remove_folder(void) {
    unlink(*files.gl_pathv);
    rmdir(folder);
}

static int open_entry(void) {
    if (!mkdtemp(folder)) abort();
    brz_disk_cache_write(&disk, "compiler", "source", &intact);
    char *pattern = formatted("%s/*", folder);
    if (glob(pattern, 0, NULL, &files)) abort();
    free(pattern);
    atexit(remove_folder);
    const int file = open(*files.gl_pathv, O_RDWR);
    entry_bytes = (size_t)read(file, entry, sizeof entry);
    return file;
}

// The input's first byte changes the entry's length, and the others flip its bits.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static int file;
    if (!file) file = open_entry();
    if (!size) return 0;
    uint8_t damaged[sizeof entry];
    for (size_t i = 0; i < sizeof entry; i++)
        damaged[i] = entry[i] ^ (i + 1 < size ? data[i + 1] : 0);
    const uint8_t length = (uint8_t)(entry_bytes + data[0]);
    if (pwrite(file, damaged, length, 0) != length || ftruncate(file, length)) abort();

    brz_binary_code code;
    if (brz_disk_cache_read(&disk, "compiler", "source", &code) &&
        (code.size != intact.size || memcmp(code.bytes, binary, code.size) != 0 ||
         memcmp(&code.resources, &intact.resources, sizeof code.resources) != 0))
        abort();
    free(code.bytes);
    return 0;
}
