// The names of enumerators, which the build reads from oneDNN's headers.
#include "base.h"
#include "onednn_names.h"

typedef struct name {
    int value;
    char text[48];
} name;

// Aliases come after what they stand for, so the first match is the canonical name.
static const char *find(const name *names, int count, int value, const char *prefix,
                        const char *unknown) {
    for (int i = 0; i < count; i++) {
        if (names[i].value != value) continue;
        const char *text = names[i].text + strlen("dnnl_");
        if (strstr(text, "undef")) return "undef";
        if (strstr(text, "any")) return "any";
        return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
    }
    return unknown;
}

#define AS_NAME(enumerator) {enumerator, #enumerator},
#define NAMES(subject, type, prefix)                                                               \
    const char *dnnl_##subject##2str(type value) {                                                 \
        static const name names[] = {EACH_##type(AS_NAME)};                                        \
        return find(names, COUNT(names), (int)value, prefix, "unknown " #subject);                 \
    }

// clang-format off
NAMES(status, dnnl_status_t, "")
NAMES(dt, dnnl_data_type_t, "")
NAMES(fpmath_mode, dnnl_fpmath_mode_t, "fpmath_mode_")
NAMES(accumulation_mode, dnnl_accumulation_mode_t, "accumulation_mode_")
NAMES(engine_kind, dnnl_engine_kind_t, "")
NAMES(sparse_encoding, dnnl_sparse_encoding_t, "")
NAMES(fmt_tag, dnnl_format_tag_t, "")
NAMES(fmt_kind, dnnl_format_kind_t, "format_kind_")
NAMES(prop_kind, dnnl_prop_kind_t, "")
NAMES(prim_kind, dnnl_primitive_kind_t, "")
NAMES(alg_kind, dnnl_alg_kind_t, "")
NAMES(rnn_flags, dnnl_rnn_flags_t, "")
NAMES(rnn_direction, dnnl_rnn_direction_t, "")
NAMES(scratchpad_mode, dnnl_scratchpad_mode_t, "scratchpad_mode_")
NAMES(rounding_mode, dnnl_rounding_mode_t, "rounding_mode_")
NAMES(quantization_mode, dnnl_quantization_mode_t, "quantization_mode_")
NAMES(cpu_isa, dnnl_cpu_isa_t, "")
NAMES(cpu_isa_hints, dnnl_cpu_isa_hints_t, "")
// clang-format on

const char *dnnl_runtime2str(unsigned runtime) {
    switch (runtime) {
    case DNNL_RUNTIME_NONE: return "none";
    case DNNL_RUNTIME_SEQ: return "sequential";
    case DNNL_RUNTIME_OMP: return "OpenMP";
    case DNNL_RUNTIME_TBB: return "TBB";
    case DNNL_RUNTIME_THREADPOOL: return "threadpool";
    case DNNL_RUNTIME_OCL: return "OpenCL";
    case DNNL_RUNTIME_SYCL: return "DPC++";
    case DNNL_RUNTIME_ZE: return "Level Zero";
    default: return "unknown";
    }
}
