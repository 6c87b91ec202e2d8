// Classifies images with ResNet-50, on the best device: in f16 on a GPU, and in f32 on the CPU.
//
//     resnet50 "$(hf download timm/resnet50.a1_in1k model.safetensors)" cat.jpg
//
// BRAZEN_DEVICE picks another device.
#include <err.h>
#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <stb_image.h>
#include <stb_image_resize.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "network.h"

enum { IMAGE_BYTES = SIDE * SIDE * COLOURS, RESIZED_SIDE = 235 };

static void *checked(void *memory) {
    if (!memory) errx(1, "out of host memory");
    return memory;
}

// As the model was evaluated: a bicubic resize of the shorter side to 235, then the centre.
static void read_image(const char *path, unsigned char *pixels) {
    int width, height;
    unsigned char *image = stbi_load(path, &width, &height, &(int){0}, COLOURS);
    if (!image) errx(1, "%s cannot be read as an image: %s", path, stbi_failure_reason());
    const int shorter = width < height ? width : height;
    const float resized_width = floorf((float)((double)width * RESIZED_SIDE / shorter));
    const float resized_height = floorf((float)((double)height * RESIZED_SIDE / shorter));
    if (!stbir_resize_subpixel(image, width, height, 0, pixels, SIDE, SIDE, 0, STBIR_TYPE_UINT8,
                               COLOURS, STBIR_ALPHA_CHANNEL_NONE, 0, STBIR_EDGE_CLAMP,
                               STBIR_EDGE_CLAMP, STBIR_FILTER_CATMULLROM, STBIR_FILTER_CATMULLROM,
                               STBIR_COLORSPACE_LINEAR, NULL, resized_width / (float)width,
                               resized_height / (float)height, rintf((resized_width - SIDE) / 2),
                               rintf((resized_height - SIDE) / 2)))
        errx(1, "%s cannot be resized", path);
    stbi_image_free(image);
}

// To a reorder, ImageNet's mean and deviation are a zero point and a scale.
static void *normalised(brz_device *device, brz_stream *stream, const unsigned char *pixels,
                        int batch, brz_dtype type) {
    static const float mean_and_scale[2][4] = {
        {255 * 0.485f, 255 * 0.456f, 255 * 0.406f},
        {1 / (255 * 0.229f), 1 / (255 * 0.224f), 1 / (255 * 0.225f)}};
    const brz_tensor *colour = BRZ_TENSOR(BRZ_F32, COLOURS);
    const brz_tensor *src = BRZ_TENSOR_WITH(BRZ_U8, BRZ_DIMS(batch, SIDE, SIDE, COLOURS),
                                            .scales = colour, .zero_points = colour);
    const brz_tensor *dst = BRZ_TENSOR(type, batch, SIDE, SIDE, COLOURS);
    void *bytes = allocate(device, src), *images = allocate(device, dst);
    float(*factors)[4] = allocate(device, BRZ_TENSOR(BRZ_F32, 2, 4));
    brz_primitive *reorder;
    must(brz_reorder_create(device, BRZ_REORDER(.src = src, .dst = dst), &reorder));
    must(brz_copy(stream, bytes, pixels, (size_t)batch * IMAGE_BYTES));
    must(brz_copy(stream, factors, mean_and_scale, sizeof mean_and_scale));
    must(brz_run(reorder, stream,
                 BRZ_ARGS({BRZ_SRC, bytes}, {BRZ_ZERO_POINTS(BRZ_SRC), factors},
                          {BRZ_SCALES(BRZ_SRC), factors + 1}, {BRZ_DST, images})));
    must(brz_stream_synchronize(stream));
    brz_primitive_destroy(reorder);
    brz_free(device, bytes);
    brz_free(device, factors);
    return images;
}

static void classify(const char *weights, const unsigned char *pixels, int batch, float *logits) {
    brz_device *device;
    brz_stream *stream;
    must(brz_device_open(NULL, &device));
    must(brz_stream_create(device, &stream));
    const brz_dtype type = strcmp(brz_device_id(device), "cpu") == 0 ? BRZ_F32 : BRZ_F16;
    void *images = normalised(device, stream, pixels, batch, type);
    void *results = allocate(device, BRZ_TENSOR(BRZ_F32, batch, CLASSES));

    network *resnet = network_create(device, stream, weights, type, batch, images, results);
    network_run(resnet, stream, 0, LAYERS);
    must(brz_copy(stream, logits, results, (size_t)batch * CLASSES * sizeof *logits));
    must(brz_stream_synchronize(stream));

    network_destroy(resnet);
    brz_free(device, images);
    brz_free(device, results);
    brz_stream_destroy(stream);
    brz_device_close(device);
}

static void read_labels(const char *path, char *labels[CLASSES]) {
    FILE *file = fopen(path, "r");
    if (!file) err(1, "%s", path);
    for (int i = 0; i < CLASSES; i++) {
        if (getline(&labels[i], &(size_t){0}, file) < 0)
            errx(1, "%s has %d lines; expected one for each of %d classes", path, i, CLASSES);
        labels[i][strcspn(labels[i], "\r\n")] = 0;
    }
    fclose(file);
    if (!strncmp(labels[0], "\xEF\xBB\xBF", 3)) memmove(*labels, *labels + 3, strlen(*labels) - 2);
}

static void print_best(float *logits, long count, char *const labels[CLASSES]) {
    double total = 0;
    for (int i = 0; i < CLASSES; i++) total += exp((double)logits[i]);
    while (count--) {
        int best = 0;
        for (int i = 1; i < CLASSES; i++) best = logits[i] > logits[best] ? i : best;
        printf("  %6.2f%%  class %3d  logit %9.5f  %s\n", 100 * exp((double)logits[best]) / total,
               best, logits[best], labels[best] ? labels[best] : "");
        logits[best] = -INFINITY;
    }
}

static _Noreturn void usage(void) {
    fputs("usage: resnet50 [--top=1..1000] [--labels=FILE] WEIGHTS IMAGE...\n"
          "WEIGHTS is model.safetensors or its folder. FILE has a line for each class.\n",
          stderr);
    exit(2);
}

int main(int argc, char **argv) {
    static const struct option options[] = {
        {"top", required_argument, NULL, 't'}, {"labels", required_argument, NULL, 'l'}, {0}};
    static char *labels[CLASSES];
    char *rest = "";
    long top = 5;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 't') top = strtol(optarg, &rest, 10);
        if (option == 'l') read_labels(optarg, labels);
        if (option == '?' || *rest || top < 1 || top > CLASSES) usage();
    }
    const int batch = argc - optind - 1;
    if (batch < 1) usage();

    char weights[PATH_MAX], **paths = argv + optind + 1;
    struct stat facts;
    const int is_folder = !stat(argv[optind], &facts) && S_ISDIR(facts.st_mode);
    snprintf(weights, sizeof weights, "%s%s", argv[optind], is_folder ? "/model.safetensors" : "");

    unsigned char(*pixels)[IMAGE_BYTES] = checked(calloc((size_t)batch, sizeof *pixels));
    float(*logits)[CLASSES] = checked(calloc((size_t)batch, sizeof *logits));
    for (int i = 0; i < batch; i++) read_image(paths[i], pixels[i]);
    classify(weights, *pixels, batch, *logits);
    for (int i = 0; i < batch; i++) {
        printf("%s\n", paths[i]);
        print_best(logits[i], top, labels);
    }
    free(pixels);
    free(logits);
    return 0;
}
