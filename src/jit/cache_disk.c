// One file per kernel, named by the hash of its key: a header, the key itself, then the binary.
// A file appears by rename, so readers see all of it or none. A hit renews its time, and a write
// that takes the folder past its limit removes the files that have gone unused the longest.
#include "jit/cache_disk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/text.h"
#include "jit/cache_hash.h"
#include "runtime/dl.h"

enum { DEFAULT_LIMIT_MB = 512, HASH_DIGITS = 16 };
#define SUFFIX ".kernel"

typedef struct header {
    char magic[8];
    uint64_t compiler_bytes, source_bytes, binary_bytes;
    brz_resources resources;
    uint64_t checksum; // of the resources and the binary; the key is compared whole
} header;

static const char magic[8] = {'b', 'r', 'a', 'z', 'e', 'n', 0, 1};

// A binary is code, so nothing is trusted that another user could have put there.
static bool is_trusted(const struct stat *about) {
    return (about->st_uid == geteuid() || about->st_uid == 0) &&
           !(about->st_mode & (S_IWGRP | S_IWOTH));
}

// A missing folder will be made so.
static bool is_private(const char *folder) {
    struct stat about;
    return stat(folder, &about) != 0 || is_trusted(&about);
}

brz_status brz_disk_cache_open(brz_disk_cache *disk) {
    *disk = (brz_disk_cache){.limit_bytes = (int64_t)DEFAULT_LIMIT_MB << 20};
    const char *limit = brz_setting("BRAZEN_CACHE_MB");
    if (limit) {
        char *end;
        const long long megabytes = strtoll(limit, &end, 10);
        if (*end || megabytes < 1 || megabytes > INT32_MAX)
            return brz_fail(BRZ_INVALID, "BRAZEN_CACHE_MB is \"%s\": expected a number from 1",
                            limit);
        disk->limit_bytes = megabytes << 20;
    }

    const char *named = brz_setting("BRAZEN_CACHE_DIR"), *xdg = brz_setting("XDG_CACHE_HOME");
    const char *home = brz_setting("HOME");
    brz_text folder = {0};
    if (named)
        brz_text_put(&folder, strcmp(named, "off") == 0 ? "" : named);
    else if (xdg && *xdg == '/')
        brz_text_printf(&folder, "%s/brazen", xdg);
    else if (home)
        brz_text_printf(&folder, "%s/.cache/brazen", home);
    const brz_status status = brz_text_status(&folder);
    if (status || !folder.length)
        brz_text_free(&folder);
    else
        disk->folder = folder.chars;
    if (disk->folder && !is_private(disk->folder))
        brz_warn("kernels are not cached in %s, since another user owns it or can write to it",
                 disk->folder);
    return status;
}

void brz_disk_cache_close(brz_disk_cache *disk) { free(disk->folder); }

static bool path_of(const brz_disk_cache *disk, const char *compiler, const char *source,
                    char path[PATH_MAX]) {
    if (!disk->folder || !is_private(disk->folder)) return false;
    const uint64_t hash = brz_hash(brz_hash(0, compiler, strlen(compiler)), source, strlen(source));
    return snprintf(path, PATH_MAX, "%s/%016" PRIx64 SUFFIX, disk->folder, hash) < PATH_MAX;
}

static header header_of(const char *compiler, const char *source, const brz_binary_code *code) {
    const uint64_t seed = brz_hash(0, &code->resources, sizeof code->resources);
    header head = {.compiler_bytes = strlen(compiler),
                   .source_bytes = strlen(source),
                   .binary_bytes = code->size,
                   .resources = code->resources,
                   .checksum = brz_hash(seed, code->bytes, code->size)};
    memcpy(head.magic, magic, sizeof magic);
    return head;
}

static bool continues_with(FILE *file, const char *text) {
    char chunk[4096];
    for (size_t left = strlen(text); left;) {
        const size_t bytes = left < sizeof chunk ? left : sizeof chunk;
        if (fread(chunk, 1, bytes, file) != bytes || memcmp(chunk, text, bytes) != 0) return false;
        text += bytes;
        left -= bytes;
    }
    return true;
}

static bool read_entry(FILE *file, const char *compiler, const char *source,
                       brz_binary_code *code) {
    struct stat about;
    header head;
    if (fstat(fileno(file), &about) != 0 || !S_ISREG(about.st_mode) || !is_trusted(&about) ||
        fread(&head, sizeof head, 1, file) != 1 || !head.binary_bytes ||
        head.binary_bytes > (uint64_t)about.st_size || !continues_with(file, compiler) ||
        !continues_with(file, source))
        return false;
    *code = (brz_binary_code){malloc(head.binary_bytes), head.binary_bytes, head.resources};
    if (!code->bytes || fread(code->bytes, 1, code->size, file) != code->size) return false;
    const header expected = header_of(compiler, source, code);
    return memcmp(&head, &expected, sizeof head) == 0;
}

bool brz_disk_cache_read(const brz_disk_cache *disk, const char *compiler, const char *source,
                         brz_binary_code *code) {
    *code = (brz_binary_code){0};
    char path[PATH_MAX];
    if (!path_of(disk, compiler, source, path)) return false;
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); // a FIFO would wait
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "rb");
    if (!file && descriptor >= 0) close(descriptor);
    if (!file) return false;
    const bool found = read_entry(file, compiler, source, code);
    if (found) {
        futimens(fileno(file), NULL);
    } else {
        brz_debug("ignoring %s, which is damaged or foreign", path);
        free(code->bytes);
        *code = (brz_binary_code){0};
    }
    fclose(file);
    return found;
}

typedef struct listed_file {
    char name[32];
    int64_t bytes, used;
} listed_file;

static int by_use(const void *a, const void *b) {
    const int64_t first = ((const listed_file *)a)->used, second = ((const listed_file *)b)->used;
    return (first > second) - (first < second);
}

// Entries, and the temporary files of writers that died. The folder may hold others' files too.
static bool is_ours(const char *name) {
    if (strspn(name, "0123456789abcdef") != HASH_DIGITS) return false;
    const char *rest = name + HASH_DIGITS;
    return strcmp(rest, SUFFIX) == 0 || (strlen(rest) == strlen(SUFFIX ".XXXXXX") &&
                                         strncmp(rest, SUFFIX ".", strlen(SUFFIX ".")) == 0);
}

static void trim(const brz_disk_cache *disk) {
    DIR *folder = opendir(disk->folder);
    if (!folder) return;
    brz_text list = {0};
    int64_t total = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct stat about;
        if (!is_ours(entry->d_name) || fstatat(dirfd(folder), entry->d_name, &about, 0) != 0)
            continue;
        listed_file file = {.bytes = about.st_size,
                            .used = about.st_mtim.tv_sec * 1000000 + about.st_mtim.tv_nsec / 1000};
        memcpy(file.name, entry->d_name, strlen(entry->d_name));
        brz_text_append(&list, &file, sizeof file);
        total += file.bytes;
    }
    if (total > disk->limit_bytes && list.chars && !list.failed) {
        listed_file *files = (listed_file *)(void *)list.chars;
        const size_t count = list.length / sizeof *files;
        qsort(files, count, sizeof *files, by_use);
        for (size_t i = 0; i < count && total > disk->limit_bytes; i++) {
            unlinkat(dirfd(folder), files[i].name, 0);
            total -= files[i].bytes;
        }
    }
    brz_text_free(&list);
    closedir(folder);
}

static void make_folders_above(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        mkdir(path, 0700);
        *slash = '/';
    }
}

static bool write_entry(int descriptor, const char *compiler, const char *source,
                        const brz_binary_code *code) {
    FILE *file = fdopen(descriptor, "wb");
    if (!file) {
        close(descriptor);
        return false;
    }
    const header head = header_of(compiler, source, code);
    const bool written = fwrite(&head, sizeof head, 1, file) == 1 && fputs(compiler, file) >= 0 &&
                         fputs(source, file) >= 0 && fwrite(code->bytes, code->size, 1, file) == 1;
    return fclose(file) == 0 && written;
}

void brz_disk_cache_write(const brz_disk_cache *disk, const char *compiler, const char *source,
                          const brz_binary_code *code) {
    char path[PATH_MAX], temporary[PATH_MAX + 8];
    if (!path_of(disk, compiler, source, path)) return;
    make_folders_above(path);
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    const int descriptor = mkostemp(temporary, O_CLOEXEC);
    if (descriptor >= 0 && write_entry(descriptor, compiler, source, code) &&
        rename(temporary, path) == 0) {
        trim(disk);
        return;
    }
    brz_debug("cannot cache a kernel in %s: %s", disk->folder, strerror(errno));
    if (descriptor >= 0) unlink(temporary);
}
