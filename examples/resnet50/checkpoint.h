// A .safetensors file: a JSON table of tensors, and then their bytes.
#ifndef RESNET50_CHECKPOINT_H
#define RESNET50_CHECKPOINT_H

#include <brazen/brazen.h>
#include <jansson.h>

typedef struct checkpoint {
    const char *path;
    json_t *table;
    char *file;
    size_t file_bytes, table_end;
} checkpoint;

// These end the program with a message if the file is not as expected.
checkpoint checkpoint_open(const char *path);
const void *checkpoint_f32(const checkpoint *c, const char *layer, const char *part,
                           const brz_tensor *shape);
void checkpoint_close(checkpoint *c);

#endif
