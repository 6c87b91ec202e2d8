// The HIP test library's compiler and kernels. Its "code object" is the source, which the host's
// C++ compiler builds with hip_on_host.hpp once the kernel's name is known.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "hip_library.h"

struct _hiprtcProgram { // NOLINT(bugprone-reserved-identifier)
    char *source;
};

struct ihipModule_t {
    const char *source; // the caller's, which it must keep
    void *library;
    struct ihipModuleSymbol_t {
        void *(*capture)(void **parameters);
        void (*run)(void *captured, unsigned groups, unsigned threads);
    } function;
};

static const char *const known[] = {"amdgcn-amd-amdhsa--gfx942", "amdgcn-amd-amdhsa--gfx1100"};

hip_result amd_comgr_get_isa_count(size_t *count) {
    *count = sizeof known / sizeof known[0];
    return 0;
}

hip_result amd_comgr_get_isa_name(size_t index, const char **name) {
    *name = known[index];
    return 0;
}

hip_result hiprtcCreateProgram(hiprtc_program *program, const char *source, const char *name,
                               int header_count, const char **headers, const char **names) {
    LAZY_LOCKED;
    *program = lazy_new(sizeof **program, "program");
    (*program)->source = lazy_copy_of(source, strlen(source) + 1);
    return 0;
}

hip_result hiprtcCompileProgram(hiprtc_program program, int count, const char **options) {
    for (int i = 0; i < count; i++)
        if (strcmp(options[i], "--offload-arch=gfx942") == 0 ||
            strcmp(options[i], "--offload-arch=gfx1100") == 0)
            return 0;
    lazy_die("the real hipRTC crashes on an architecture that it does not know");
}

hip_result hiprtcGetProgramLogSize(hiprtc_program program, size_t *size) {
    *size = 0;
    return 0;
}

hip_result hiprtcGetProgramLog(hiprtc_program program, char *log) { return 0; }

hip_result hiprtcGetCodeSize(hiprtc_program program, size_t *size) {
    *size = strlen(program->source) + 1;
    return 0;
}

hip_result hiprtcGetCode(hiprtc_program program, char *code) {
    memcpy(code, program->source, strlen(program->source) + 1);
    return 0;
}

hip_result hiprtcDestroyProgram(hiprtc_program *program) {
    LAZY_LOCKED;
    free((*program)->source);
    lazy_delete(*program, "program");
    return 0;
}

hip_result hipModuleLoadData(hip_module *module, const void *image) {
    LAZY_LOCKED;
    *module = lazy_new(sizeof **module, "module");
    (*module)->source = image;
    return 0;
}

static void *build_on_host(const char *source, const char *entry) {
    char path[] = TEST_BINARY_DIR "/hip-kernel-XXXXXX", command[4096];
    close(mkstemp(path));
    snprintf(command, sizeof command,
             "'" TEST_CXX "' -std=c++17 -O1 -w -shared -fPIC -fno-strict-aliasing -DENTRY=%s "
             "-include '" TEST_SOURCE_DIR "/hip_on_host.hpp' -o '%s' -x c++ -",
             entry, path);
    FILE *compiler = popen(command, "w"); // NOLINT(cert-env33-c)
    if (!compiler) lazy_die("cannot start the C++ compiler");
    fprintf(compiler, "%s\nEXPORT_ENTRY\n", source);
    void *library = pclose(compiler) == 0 ? dlopen(path, RTLD_NOW) : NULL;
    unlink(path);
    return library;
}

hip_result hipModuleGetFunction(hip_function *function, hip_module module, const char *name) {
    module->library = build_on_host(module->source, name);
    if (!module->library) return HIP_INVALID;
    *(void **)&module->function.capture = dlsym(module->library, "on_host_capture");
    *(void **)&module->function.run = dlsym(module->library, "on_host_run");
    *function = &module->function;
    return 0;
}

hip_result hipModuleUnload(hip_module module) {
    LAZY_LOCKED;
    void *library = module->library;
    lazy_delete(module, "module");
    if (library) dlclose(library);
    return 0;
}

typedef struct launch {
    hip_function function;
    void *captured;
    unsigned groups, threads;
} launch;

static void run_launch(void *data) {
    const launch *self = data;
    self->function->run(self->captured, self->groups, self->threads);
}

hip_result hipModuleLaunchKernel(hip_function function, unsigned groups, unsigned groups_y,
                                 unsigned groups_z, unsigned threads, unsigned threads_y,
                                 unsigned threads_z, unsigned shared_bytes, hip_stream stream,
                                 void **parameters, void **extra) {
    if (!groups || groups_y * groups_z * threads_y * threads_z != 1 || threads > 1024 || extra)
        return HIP_INVALID;
    LAZY_LOCKED;
    const launch made = {function, function->capture(parameters), groups, threads};
    lazy_push(queue_of(stream), &(lazy_command){.run = run_launch,
                                                .data = lazy_copy_of(&made, sizeof made),
                                                .uses = {function}});
    return 0;
}
