// Races the CPU engine against oneDNN, and prints a JSON object for each row.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cpu_contest.h"
#include "text_form.h"

static double seconds_per_row = 2;

static const char usage[] =
    "usage: cpu_race [--seconds=S] [--dt=f32|bf16] [--wtag=any|ab|ba] [--plain] [ROW]...\n"
    "With no row it runs the standard ones. A ROW is one of:\n"
    "  MxK:KxN           a matmul. --plain leaves out its bias and gelu_erf\n"
    "  --memory, --conv  the standard memory-bound rows, or convolutions\n"
    "  '--conv ...'      a convolution in the text form, with --stag and at most a relu\n";

#define FORWARD "--conv --dir=FWD_I --stag=axb --dtag=axb --bia-dt=f32 --attr-post-ops=relu "
#define DATA "--conv --dir=BWD_D --stag=axb --dtag=axb "
#define WEIGHTS "--conv --dir=BWD_W --stag=axb --dtag=axb "
static const char *const convolution_rows[] = {
    FORWARD "mb8ic3ih224oc64oh112kh7sh2ph3",
    FORWARD "mb8ic64ih56oc64kh3ph1",
    FORWARD "mb8ic64ih56oc256kh1",
    FORWARD "mb8ic128ih28oc128kh3ph1",
    FORWARD "mb8ic128ih28oc512kh1",
    FORWARD "mb8ic256ih14oc256kh3ph1",
    FORWARD "mb8ic256ih14oc1024kh1",
    FORWARD "mb8ic512ih7oc512kh3ph1",
    FORWARD "g144mb8ic144ih56oc144kh3ph1",
    DATA "mb8ic128ih28oc128kh3ph1",
    DATA "mb8ic256ih14oc1024kh1",
    DATA "g144mb8ic144ih56oc144kh3ph1",
    WEIGHTS "mb8ic128ih28oc128kh3ph1",
    WEIGHTS "mb8ic256ih14oc1024kh1",
    WEIGHTS "g144mb8ic144ih56oc144kh3ph1",
};

static const char *const memory_rows[] = {
    "--softmax 1024x4096",
    "--softmax 64x128256",
    "--lnorm --dir=FWD_I --flags=CH 1024x4096",
    "--lnorm --dir=FWD_I --flags=CM 1024x4096",
    "--gnorm --dir=FWD_I --tag=axb --flags=CH --attr-post-ops=swish:1 g32mb1ic320ih64iw64",
    "--pool --dir=FWD_I --tag=axb mb8ic64ih112oh56kh3sh2ph1",
    "--reorder --stag=abx --dtag=axb 8x256x56x56",
    "--reduction --alg=sum 1024x4096:1x4096",
};

static void run_text(const char *text) {
    problem *p = race_describe(text);
    must(p ? BRZ_OK : BRZ_UNSUPPORTED);
    const void *desc = race_descriptor(p);
    race_row row = {.kind = ((const uint32_t *)desc)[1],
                    .slots = {BRZ_SRC, BRZ_SCALE, BRZ_SHIFT, BRZ_DST},
                    .packed = RACE_TENSORS,
                    .text = text,
                    .desc = desc};
    if (row.kind == BRZ_KIND_CONVOLUTION) {
        const brz_convolution_desc *d = desc;
        row.slots[RACE_SRC] = d->diff_src ? BRZ_DIFF(BRZ_DST) : BRZ_SRC;
        row.slots[RACE_WEIGHTS] = d->diff_weights ? BRZ_DIFF(BRZ_DST) : BRZ_WEIGHTS;
        row.slots[RACE_BIAS] = BRZ_BIAS;
        row.slots[RACE_DST] = d->diff_src       ? BRZ_DIFF(BRZ_SRC)
                              : d->diff_weights ? BRZ_DIFF(BRZ_WEIGHTS)
                                                : BRZ_DST;
        row.packed = d->diff_weights ? RACE_DST : RACE_WEIGHTS;
    }
    contest(&row, seconds_per_row);
    free(p);
}

static void run_texts(const char *const *texts, int count) {
    for (int i = 0; i < count; i++) run_text(texts[i]);
}

static bool parse_shape(const char *text, int64_t dims[3]) {
    int64_t sizes[4];
    for (int i = 0; i < 4; i++) {
        char *end;
        sizes[i] = strtoll(text, &end, 10);
        if (sizes[i] <= 0 || *end != "x:x"[i]) return false;
        text = end + 1;
    }
    dims[0] = sizes[0], dims[1] = sizes[1], dims[2] = sizes[3];
    return sizes[1] == sizes[2];
}

static bool parse_option(const char *text, race_row *row) {
    if (!strcmp(text, "--plain"))
        row->fused = false;
    else if (!strncmp(text, "--seconds=", strlen("--seconds=")))
        return (seconds_per_row = strtod(strchr(text, '=') + 1, NULL)) > 0;
    else if (!strcmp(text, "--dt=f32") || !strcmp(text, "--dt=bf16"))
        row->dtype = strstr(text, "bf16") ? BRZ_BF16 : BRZ_F32;
    else if (!strcmp(text, "--wtag=any") || !strcmp(text, "--wtag=ab") ||
             !strcmp(text, "--wtag=ba"))
        row->weights = strchr(text, '=') + 1;
    else
        return false;
    return true;
}

static bool run_argument(const char *text, race_row *matmul) {
    if (!strcmp(text, "--memory"))
        run_texts(memory_rows, BRZ_COUNT(memory_rows));
    else if (!strcmp(text, "--conv"))
        run_texts(convolution_rows, BRZ_COUNT(convolution_rows));
    else if (!strncmp(text, "--conv ", strlen("--conv ")))
        run_text(text);
    else if (parse_shape(text, matmul->dims))
        contest(matmul, seconds_per_row);
    else
        return false;
    return true;
}

int main(int argc, char **argv) {
    static const char *const standard[] = {"1024x1024:1024x1024", "384x1024:1024x4096",
                                           "1x4096:4096x4096", "--conv", "--memory"};
    race_row matmul = {.kind = BRZ_KIND_MATMUL,
                       .dtype = BRZ_F32,
                       .slots = {BRZ_SRC, BRZ_WEIGHTS, BRZ_BIAS, BRZ_DST},
                       .packed = RACE_WEIGHTS,
                       .weights = "any",
                       .fused = true};
    bool has_run = false;
    for (int i = 1; i < argc; i++) {
        if (parse_option(argv[i], &matmul)) continue;
        has_run = run_argument(argv[i], &matmul);
        if (has_run) continue;
        fprintf(stderr, "cpu_race: \"%s\" is neither an option nor a row\n%s", argv[i], usage);
        return 2;
    }
    for (int i = 0; !has_run && i < BRZ_COUNT(standard); i++) run_argument(standard[i], &matmul);
    return EXIT_SUCCESS;
}
