// Reading what drivers and compilers say, where several say it the same way.
#pragma once

#include "runtime/backend.h"

// "24.35.30872.22" gives its first three numbers, and "550.54" ends in 0. Text that does not start
// with two numbers and a dot between them gives 0.0.0.
void brz_parse_version(const char *text, int version[3]);

brz_hw_vendor brz_vendor_of_pci_id(uint32_t id);

void brz_identity_set_pci(brz_identity *identity, int64_t domain, int64_t bus, int64_t device);

// From OpenCL's or Level Zero's float-atomic flags, the bits of hw.atomic_add_types.
uint32_t brz_native_adds(uint64_t f16_flags, uint64_t f32_flags, uint64_t f64_flags);

// The code of a device that builds from source when it loads.
brz_status brz_code_from_source(const char *source, brz_binary_code *code);

void brz_log_compiler(const char *compiler, const char *log); // at the debug level

// Words a failed compile from the first errors in its log, and sends all of it to the debug log.
brz_status brz_fail_compile(const char *compiler, const char *log);

// The number that follows `label` in the log, or comes just before it; 0 if there is none.
int32_t brz_number_after(const char *log, const char *label);
int32_t brz_number_before(const char *log, const char *label);
