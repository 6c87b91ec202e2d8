// ResNet-50 for inference. Each batch norm is folded into the convolution before it, and each ReLU
// and residual addition is a post-op, which leaves 56 primitives.
#ifndef RESNET50_NETWORK_H
#define RESNET50_NETWORK_H

#include <brazen/brazen.h>

enum { SIDE = 224, COLOURS = 3, CLASSES = 1000, LAYERS = 56 };

typedef struct network network;

// Ends the program with the library's message, unless the status is BRZ_OK.
void must(brz_status status);
void *allocate(brz_device *device, const brz_tensor *tensor);

// It reads normalised images of [batch, SIDE, SIDE, COLOURS] in `type`, and writes f32 logits of
// [batch, CLASSES]. Both are in the device's memory.
network *network_create(brz_device *device, brz_stream *stream, const char *weights_path,
                        brz_dtype type, int batch, void *images, void *logits);
// Runs the layers from `first` up to `end`.
void network_run(const network *n, brz_stream *stream, int first, int end);
const char *network_layer_name(const network *n, int index);
const char *network_layer_impl(const network *n, int index);
void network_destroy(network *n);

#endif
