#include "runtime/facts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

void brz_parse_version(const char *text, int version[3]) {
    int count = 0;
    memset(version, 0, 3 * sizeof *version);
    while (count < 3 && is_digit(*text)) {
        char *end;
        const long long number = strtoll(text, &end, 10);
        if (number > INT32_MAX) break;
        version[count++] = (int)number;
        if (*end != '.') break;
        text = end + 1;
    }
    if (count < 2) version[0] = 0;
}

brz_hw_vendor brz_vendor_of_pci_id(uint32_t id) {
    switch (id) {
    case 0x10de: return BRZ_HW_NVIDIA;
    case 0x8086: return BRZ_HW_INTEL;
    case 0x1002: return BRZ_HW_AMD;
    default: return BRZ_HW_OTHER;
    }
}

void brz_identity_set_pci(brz_identity *identity, int64_t domain, int64_t bus, int64_t device) {
    snprintf(identity->pci, sizeof identity->pci, "%04x:%02x:%02x", (unsigned)domain, (uint8_t)bus,
             (uint8_t)device);
}

// Adding counts only if both global and local memory have it.
uint32_t brz_native_adds(uint64_t f16_flags, uint64_t f32_flags, uint64_t f64_flags) {
    const uint64_t both = 1 << 1 | 1 << 17;
    return ((f16_flags & both) == both ? BRZ_TYPE_BIT(BRZ_F16) : 0) |
           ((f32_flags & both) == both ? BRZ_TYPE_BIT(BRZ_F32) : 0) |
           ((f64_flags & both) == both ? BRZ_TYPE_BIT(BRZ_F64) : 0);
}

brz_status brz_code_from_source(const char *source, brz_binary_code *code) {
    *code = (brz_binary_code){.bytes = strdup(source), .size = strlen(source) + 1};
    return code->bytes ? BRZ_OK : brz_out_of_memory();
}

void brz_log_compiler(const char *compiler, const char *log) {
    for (const char *line = log; *line && brz_logging(BRZ_LOG_DEBUG);) {
        const size_t length = strcspn(line, "\n");
        brz_debug("%s: %.*s", compiler, (int)length, line);
        line += length + (line[length] != 0);
    }
}

brz_status brz_fail_compile(const char *compiler, const char *log) {
    brz_log_compiler(compiler, log);
    const char *first = strstr(log, "error");
    if (!first) first = log;
    while (first > log && first[-1] != '\n') first--;
    return brz_fail(BRZ_DEVICE_ERROR, "%s failed: %.800s", compiler, first);
}

int32_t brz_number_after(const char *log, const char *label) {
    const char *at = strstr(log, label);
    return at ? (int32_t)strtol(at + strlen(label), NULL, 10) : 0;
}

int32_t brz_number_before(const char *log, const char *label) {
    const char *at = strstr(log, label);
    if (!at) return 0;
    while (at > log && is_digit(at[-1])) at--;
    return (int32_t)strtol(at, NULL, 10);
}
