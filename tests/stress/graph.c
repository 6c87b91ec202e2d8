// A run can be captured in a CUDA graph, which then gives the same bits at each replay.
#include <brazen/config.h>

#include "specimen.h"

#if BRZ_WITH_CUDA
#include "runtime/cuda/driver.h"
#include "runtime/dl.h"

enum { CAPTURE_MODE_GLOBAL = 0, REPLAYS = 3 };

static struct graph_api {
    cu_result (*begin)(cu_stream, unsigned);
    cu_result (*end)(cu_stream, void **);
    cu_result (*instantiate)(void **, void *, unsigned long long);
    cu_result (*launch)(void *, cu_stream);
    cu_result (*destroy_instance)(void *);
    cu_result (*destroy)(void *);
} graphs;

static brz_status bind_graphs(void) {
    static const brz_symbol symbols[] = {
        {"cuStreamBeginCapture_v2", offsetof(struct graph_api, begin), false},
        {"cuStreamEndCapture", offsetof(struct graph_api, end), false},
        {"cuGraphInstantiateWithFlags", offsetof(struct graph_api, instantiate), false},
        {"cuGraphLaunch", offsetof(struct graph_api, launch), false},
        {"cuGraphExecDestroy", offsetof(struct graph_api, destroy_instance), false},
        {"cuGraphDestroy", offsetof(struct graph_api, destroy), false},
    };
    void *library;
    BRZ_TRY(brz_dl_open((const char *[]){"libcuda.so.1"}, 1, &library));
    return brz_dl_bind(library, symbols, BRZ_COUNT(symbols), &graphs);
}

static brz_status capture(specimen *sp, void **graph) {
    cu_stream stream = brz_cuda_handle(sp->stream);
    BRZ_TRY(brz_cuda_check(graphs.begin(stream, CAPTURE_MODE_GLOBAL), "begin a capture"));
    const brz_status status = specimen_run(sp);
    const cu_result ended = graphs.end(stream, graph);
    return status ? status : brz_cuda_check(ended, "end a capture");
}

static brz_status replay(specimen *sp, void *instance, uint64_t first) {
    for (int i = 0; i < REPLAYS; i++) {
        uint64_t digest;
        BRZ_TRY(specimen_reset(sp));
        BRZ_TRY(brz_cuda_check(graphs.launch(instance, brz_cuda_handle(sp->stream)), "replay"));
        BRZ_TRY(specimen_digest(sp, &digest));
        if (digest != first) return wrong("replay %d gave other bits", i);
    }
    return BRZ_OK;
}

// The captured run is a new primitive's first, so whatever it leaves until then is captured too.
static brz_status capture_and_replay(subject *s, specimen *sp, uint64_t first) {
    cu_context current = NULL;
    brz_cu.context_current(&current);
    if (current) return wrong("a context was left current");
    const bool pushed = brz_cuda_enter(&s->device);
    void *graph = NULL, *instance = NULL;
    brz_primitive *primitive;
    brz_status status = subject_create(s, &primitive);
    sp->primitive = primitive;
    if (!status) status = capture(sp, &graph);
    if (!status) status = brz_cuda_check(graphs.instantiate(&instance, graph, 0), "instantiate");
    if (!status) status = replay(sp, instance, first);
    if (instance) graphs.destroy_instance(instance);
    if (graph) graphs.destroy(graph);
    brz_primitive_destroy(primitive);
    brz_cuda_leave(pushed, 0);
    return status;
}

brz_status stress_graph(subject *s) {
    BRZ_TRY(brz_device_expect(&brz_cuda_backend, &s->device));
    BRZ_TRY(bind_graphs());
    return with_specimen(s, capture_and_replay);
}
#else
brz_status stress_graph(subject *s) { return wrong("%s has no graphs", s->device.id); }
#endif
