#include "checkpoint.h"

#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

checkpoint checkpoint_open(const char *path) {
    checkpoint c = {.path = path};
    struct stat facts;
    uint64_t table_bytes;
    const int file = open(path, O_RDONLY);
    if (file < 0 || fstat(file, &facts)) err(1, "%s", path);
    c.file_bytes = (size_t)facts.st_size;
    if (c.file_bytes <= sizeof table_bytes) errx(1, "%s is truncated: it has no table", path);
    c.file = mmap(NULL, c.file_bytes, PROT_READ, MAP_PRIVATE, file, 0);
    if (c.file == MAP_FAILED) err(1, "%s", path);
    close(file);

    memcpy(&table_bytes, c.file, sizeof table_bytes);
    if (c.file[sizeof table_bytes] != '{') errx(1, "%s is not a safetensors file", path);
    if (table_bytes > c.file_bytes - sizeof table_bytes)
        errx(1, "%s is truncated: it ends inside its table", path);
    c.table_end = sizeof table_bytes + table_bytes;
    json_error_t error;
    c.table = json_loadb(c.file + sizeof table_bytes, table_bytes, 0, &error);
    if (!c.table) errx(1, "%s has a damaged table: %s", path, error.text);
    return c;
}

static bool has_dims(const json_t *dims, const brz_tensor *shape) {
    bool same = json_array_size(dims) == shape->rank;
    for (uint32_t d = 0; same && d < shape->rank; d++)
        same = json_integer_value(json_array_get(dims, d)) == shape->dims[d];
    return same;
}

const void *checkpoint_f32(const checkpoint *c, const char *layer, const char *part,
                           const brz_tensor *shape) {
    char name[96];
    snprintf(name, sizeof name, "%s.%s", layer, part);
    const char *type;
    json_t *dims;
    json_int_t start, end;
    if (json_unpack(c->table, "{s:{s:s, s:o, s:[II]}}", name, "dtype", &type, "shape", &dims,
                    "data_offsets", &start, &end))
        errx(1, "%s has no tensor %s; expected timm's names for ResNet-50", c->path, name);
    if (strcmp(type, "F32") != 0) errx(1, "%s: %s holds %s; expected F32", c->path, name, type);

    size_t bytes;
    if (!has_dims(dims, shape) || brz_tensor_bytes(shape, &bytes))
        errx(1, "%s: %s has the shape %s, which is not ResNet-50's", c->path, name,
             json_dumps(dims, 0));
    if (start < 0 || end < start || (size_t)(end - start) != bytes)
        errx(1, "%s: the offsets of %s do not fit its shape", c->path, name);
    if ((size_t)end > c->file_bytes - c->table_end)
        errx(1, "%s is truncated: it ends before %s does", c->path, name);
    return c->file + c->table_end + start;
}

void checkpoint_close(checkpoint *c) {
    json_decref(c->table);
    munmap(c->file, c->file_bytes);
}
