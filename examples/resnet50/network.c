#include "network.h"

#include <err.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "checkpoint.h"

enum { BUFFERS = 4, MAX_CHANNELS = 2048, NAME_SIZE = 32 };

typedef struct activation {
    brz_tensor tensor;
    void *data;
} activation;

typedef struct layer {
    char name[NAME_SIZE], norm[NAME_SIZE]; // in the checkpoint
    union {
        brz_convolution_desc convolution;
        brz_pooling_desc pooling;
        brz_inner_product_desc inner_product;
    } desc;
    brz_post_op steps[2];
    activation src, dst, weights, bias;
    void *residual;

    // The weights as they are stored, a factor for each filter, and the reorder that joins them.
    brz_tensor stored, factors;
    brz_post_op scaling;
    brz_reorder_desc packing;
    brz_primitive *primitive, *pack;
} layer;

struct network {
    brz_device *device;
    layer layers[LAYERS];
    int count;
    void *buffers[BUFFERS], *scratch;
};

void must(brz_status status) {
    if (status) errx(1, "%s: %s", brz_status_name(status), brz_last_error());
}

void *allocate(brz_device *device, const brz_tensor *tensor) {
    size_t bytes;
    void *memory;
    must(brz_tensor_bytes(tensor, &bytes));
    must(brz_alloc(device, BRZ_MEMORY_DEVICE, bytes, &memory));
    return memory;
}

static brz_tensor channels_last(uint32_t type, int64_t batch, int64_t channels, int64_t side) {
    return *BRZ_TENSOR_WITH(type, BRZ_DIMS(batch, channels, side, side),
                            BRZ_STRIDES(side * side * channels, 1, side * channels, channels));
}

static layer *add_layer(network *n, const char *name, activation src, int64_t channels,
                        int64_t side, void *to) {
    layer *l = &n->layers[n->count++];
    snprintf(l->name, NAME_SIZE, "%s", name);
    l->src = src;
    l->dst = (activation){channels_last(src.tensor.dtype, src.tensor.dims[0], channels, side), to};
    return l;
}

static brz_window square(int64_t kernel, int64_t stride, int64_t pad) {
    return (brz_window){.kernel = {kernel, kernel},
                        .strides = {stride, stride},
                        .pad_before = {pad, pad},
                        .pad_after = {pad, pad}};
}

// The primitive chooses the layout of its weights.
static void add_weights(const network *n, layer *l, const brz_tensor *stored) {
    l->stored = l->factors = l->weights.tensor = *stored;
    for (uint32_t d = 1; d < stored->rank; d++) l->factors.dims[d] = 1;
    l->bias.tensor = *BRZ_TENSOR(BRZ_F32, stored->dims[0]);
    l->weights.tensor.dtype = l->src.tensor.dtype;
    l->weights.tensor.layout = BRZ_ANY;
    must(brz_query_tensor(n->device, &l->desc, BRZ_WEIGHTS, &l->weights.tensor));
    l->scaling = brz_mul(&l->factors);
    l->packing = *BRZ_REORDER(.src = &l->stored, .dst = &l->weights.tensor,
                              .post_ops = {&l->scaling, 1, sizeof l->scaling});
}

typedef enum ending { PLAIN, RELU, ADD_AND_RELU } ending;

// With ADD_AND_RELU, it adds what `to` holds.
static activation convolve(network *n, const char *block, const char *name, const char *norm,
                           activation src, int channels, int kernel, int stride, ending end,
                           void *to) {
    layer *l = add_layer(n, "", src, channels, src.tensor.dims[2] / stride, to);
    snprintf(l->name, NAME_SIZE, "%s%s", block, name);
    snprintf(l->norm, NAME_SIZE, "%s%s", block, norm);
    uint32_t steps = 0;
    if (end == ADD_AND_RELU) l->steps[steps++] = brz_add(&l->dst.tensor), l->residual = to;
    if (end != PLAIN) l->steps[steps++] = brz_relu();
    l->desc.convolution = *BRZ_CONVOLUTION(.src = &l->src.tensor, .weights = &l->weights.tensor,
                                           .bias = &l->bias.tensor, .dst = &l->dst.tensor,
                                           .window = square(kernel, stride, kernel / 2),
                                           .post_ops = {l->steps, steps, sizeof *l->steps});
    add_weights(n, l, BRZ_TENSOR(BRZ_F32, channels, src.tensor.dims[1], kernel, kernel));
    return l->dst;
}

static activation pool(network *n, const char *name, activation src, int side,
                       brz_pooling_algorithm algorithm, brz_window window, void *to) {
    layer *l = add_layer(n, name, src, src.tensor.dims[1], side, to);
    l->desc.pooling = *BRZ_POOLING(.src = &l->src.tensor, .dst = &l->dst.tensor,
                                   .algorithm = algorithm, .window = window);
    return l->dst;
}

static void classify(network *n, activation src, void *logits) {
    layer *l = add_layer(n, "fc", src, CLASSES, 1, logits);
    l->src.tensor = *BRZ_TENSOR(src.tensor.dtype, src.tensor.dims[0], MAX_CHANNELS);
    l->dst.tensor = *BRZ_TENSOR(BRZ_F32, src.tensor.dims[0], CLASSES);
    l->desc.inner_product = *BRZ_INNER_PRODUCT(.src = &l->src.tensor, .weights = &l->weights.tensor,
                                               .bias = &l->bias.tensor, .dst = &l->dst.tensor);
    add_weights(n, l, BRZ_TENSOR(BRZ_F32, CLASSES, MAX_CHANNELS));
}

static void describe(network *n, activation x, void *logits) {
    void *a = n->buffers[0], *b = n->buffers[1], **trunks = &n->buffers[2];
    x = convolve(n, "", "conv1", "bn1", x, 64, 7, 2, RELU, a);
    x = pool(n, "maxpool", x, SIDE / 4, BRZ_POOL_MAX, square(3, 2, 1), trunks[1]);
    for (int stage = 0; stage < 4; stage++) {
        const int width = 64 << stage, blocks = (int[]){3, 4, 6, 3}[stage];
        void *trunk = trunks[stage % 2];
        for (int i = 0; i < blocks; i++) {
            char block[NAME_SIZE / 2];
            snprintf(block, sizeof block, "layer%c.%c.", '1' + stage, '0' + i);
            const int stride = stage > 0 && i == 0 ? 2 : 1;
            activation y = convolve(n, block, "conv1", "bn1", x, width, 1, 1, RELU, a);
            if (i == 0)
                convolve(n, block, "downsample.0", "downsample.1", x, 4 * width, 1, stride, PLAIN,
                         trunk);
            y = convolve(n, block, "conv2", "bn2", y, width, 3, stride, RELU, b);
            x = convolve(n, block, "conv3", "bn3", y, 4 * width, 1, 1, ADD_AND_RELU, trunk);
        }
    }
    x = pool(n, "global_pool", x, 1, BRZ_POOL_AVERAGE, square(SIDE / 32, 1, 0), a);
    classify(n, x, logits);
}

// All at once, so that their kernels compile in parallel.
static void create_primitives(network *n) {
    const void *descs[2 * LAYERS];
    brz_primitive *made[2 * LAYERS];
    size_t count = 0, most_scratch = 0;
    for (int i = 0; i < LAYERS; i++) descs[count++] = &n->layers[i].desc;
    for (int i = 0; i < LAYERS; i++)
        if (n->layers[i].packing.size) descs[count++] = &n->layers[i].packing;
    must(brz_create_many(n->device, count, descs, made));

    for (int i = 0, pack = LAYERS; i < LAYERS; i++) {
        size_t scratch;
        n->layers[i].primitive = made[i];
        if (n->layers[i].packing.size) n->layers[i].pack = made[pack++];
        must(brz_scratch_size(made[i], BRZ_NO_ARGS, &scratch));
        if (scratch > most_scratch) most_scratch = scratch;
    }
    must(brz_alloc(n->device, BRZ_MEMORY_DEVICE, most_scratch, &n->scratch));
}

static float channel_of(const void *values, int channel) {
    float value; // the file need not align it
    memcpy(&value, (const char *)values + channel * sizeof value, sizeof value);
    return value;
}

// gamma (y - mean) / sqrt(variance + epsilon) + beta is y factor + bias.
static void fold_norm(const checkpoint *file, const layer *l, float *factors, float *bias) {
    const brz_tensor *shape = &l->bias.tensor;
    const bool has_norm = l->norm[0];
    const void *beta = checkpoint_f32(file, has_norm ? l->norm : l->name, "bias", shape);
    for (int c = 0; c < shape->dims[0]; c++) factors[c] = 1, bias[c] = channel_of(beta, c);
    if (!has_norm) return;
    const void *gamma = checkpoint_f32(file, l->norm, "weight", shape);
    const void *mean = checkpoint_f32(file, l->norm, "running_mean", shape);
    const void *variance = checkpoint_f32(file, l->norm, "running_var", shape);
    for (int c = 0; c < shape->dims[0]; c++) {
        factors[c] = channel_of(gamma, c) / sqrtf(channel_of(variance, c) + 1e-5f);
        bias[c] -= channel_of(mean, c) * factors[c];
    }
}

static void upload(brz_stream *stream, void *to, const void *from, const brz_tensor *tensor) {
    size_t bytes;
    must(brz_tensor_bytes(tensor, &bytes));
    must(brz_copy(stream, to, from, bytes));
}

static void load_weights(network *n, brz_stream *stream, const checkpoint *file) {
    void *stored = allocate(n->device, BRZ_TENSOR(BRZ_F32, 512, 512, 3, 3)); // the largest
    void *scaling = allocate(n->device, BRZ_TENSOR(BRZ_F32, MAX_CHANNELS));
    for (layer *l = n->layers; l < n->layers + LAYERS; l++) {
        if (!l->pack) continue;
        float factors[MAX_CHANNELS], bias[MAX_CHANNELS];
        fold_norm(file, l, factors, bias);
        l->weights.data = allocate(n->device, &l->weights.tensor);
        l->bias.data = allocate(n->device, &l->bias.tensor);
        upload(stream, stored, checkpoint_f32(file, l->name, "weight", &l->stored), &l->stored);
        upload(stream, scaling, factors, &l->factors);
        upload(stream, l->bias.data, bias, &l->bias.tensor);
        must(brz_run(
            l->pack, stream,
            BRZ_ARGS({BRZ_SRC, stored}, {BRZ_POST_OP(0), scaling}, {BRZ_DST, l->weights.data})));
        must(brz_stream_synchronize(stream));
        brz_primitive_destroy(l->pack);
    }
    brz_free(n->device, stored);
    brz_free(n->device, scaling);
}

network *network_create(brz_device *device, brz_stream *stream, const char *weights_path,
                        brz_dtype type, int batch, void *images, void *logits) {
    checkpoint file = checkpoint_open(weights_path);
    network *n = calloc(1, sizeof *n);
    if (!n) err(1, "the network");
    n->device = device;
    for (int i = 0; i < BUFFERS; i++) // the stem's output is as large as any
        n->buffers[i] = allocate(device, BRZ_TENSOR(type, batch, 64, SIDE / 2, SIDE / 2));
    describe(n, (activation){channels_last(type, batch, COLOURS, SIDE), images}, logits);
    create_primitives(n);
    load_weights(n, stream, &file);
    checkpoint_close(&file);
    return n;
}

void network_run(const network *n, brz_stream *stream, int first, int end) {
    for (const layer *l = n->layers + first; l < n->layers + end; l++) {
        brz_args args = BRZ_ARGS({BRZ_SCRATCH, n->scratch}, {BRZ_SRC, l->src.data},
                                 {BRZ_DST, l->dst.data}, {BRZ_WEIGHTS, l->weights.data},
                                 {BRZ_BIAS, l->bias.data}, {BRZ_POST_OP(0), l->residual});
        args.count = l->residual ? 6 : l->weights.data ? 5 : 3;
        must(brz_run(l->primitive, stream, args));
    }
}

const char *network_layer_name(const network *n, int index) { return n->layers[index].name; }

const char *network_layer_impl(const network *n, int index) {
    return brz_primitive_impl(n->layers[index].primitive);
}

void network_destroy(network *n) {
    for (layer *l = n->layers; l < n->layers + LAYERS; l++) {
        brz_primitive_destroy(l->primitive);
        brz_free(n->device, l->weights.data);
        brz_free(n->device, l->bias.data);
    }
    for (int i = 0; i < BUFFERS; i++) brz_free(n->device, n->buffers[i]);
    brz_free(n->device, n->scratch);
    free(n);
}
