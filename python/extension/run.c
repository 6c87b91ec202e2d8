// Running a plan on one call's arrays.
#include <brazen/config.h>
#include <brazen/cuda.h>
#include <brazen/hip.h>

#include "core.h"

// The fields of a Plan (brazen/_plans.py).
enum { DEVICE, PRIMITIVE, BINDINGS, ALLOCATORS, RESULTS, STREAM, CAPTURING };

typedef struct binding {
    brz_slot slot;
    int64_t array;    // an index among the call's; -1: the constant
    int64_t constant; // a host scalar's bytes
} binding;

static const void *address_of(const call *c, int64_t index) {
    const dl_tensor *tensor = &c->arrays[index].tensor;
    return tensor->data ? tensor->data + tensor->byte_offset : NULL;
}

static bool allocate_outputs(PyObject *allocators, call *c) {
    for (Py_ssize_t i = 0, count = PyTuple_Size(allocators); i < count; i++) {
        PyObject *output = PyObject_CallNoArgs(PyTuple_GetItem(allocators, i));
        PyObject *exporter = output ? exporter_for(output) : NULL;
        const bool ok = exporter && call_add_array(c, output, exporter);
        Py_XDECREF(output);
        if (!ok) return false;
    }
    return true;
}

static bool find_stream(PyObject *source, const device *on, void **handle) {
    const dl_exchange *exchange = exchange_in(source);
    if (exchange) return !exchange->current_stream(on->type, on->index, handle);
    PyObject *number = PyObject_CallNoArgs(source);
    *handle = number ? PyLong_AsVoidPtr(number) : NULL;
    Py_XDECREF(number);
    return !PyErr_Occurred();
}

// A graph needs its primitives for as long as it lives, which nothing here can know. The default
// stream is never captured.
static bool keep_if_captured(PyObject *capturing, PyObject *primitive) {
    static PyObject *captured;
    PyObject *answer = PyObject_CallNoArgs(capturing);
    if (!answer) return false;
    const bool is_captured = answer == Py_True;
    Py_DECREF(answer);
    if (!is_captured) return true;
    return (captured || (captured = PySet_New(NULL))) && !PySet_Add(captured, primitive);
}

static brz_status wrap_stream(const device *on, void *handle, brz_stream **stream) {
#if BRZ_WITH_CUDA
    if (on->type == DL_CUDA) return brz_cuda_stream_wrap(on->handle, handle, stream);
#endif
#if BRZ_WITH_HIP
    if (on->type == DL_ROCM) return brz_hip_stream_wrap(on->handle, handle, stream);
#endif
    (void)on, (void)handle, (void)stream;
    return BRZ_UNAVAILABLE; // such a device does not open
}

// The caller may destroy a stream at any time, so its wrapper lasts for one run. That is cheap,
// since a plan brings its own scratch.
static brz_status run_on_gpu(const device *on, const brz_primitive *primitive, brz_args args,
                             void *handle, bool wait) {
    brz_stream *stream = NULL;
    brz_status status = wrap_stream(on, handle, &stream);
    if (!status) status = brz_run(primitive, stream, args);
    if (!status && wait) status = brz_stream_synchronize(stream);
    brz_stream_destroy(stream);
    return status;
}

static PyObject *array_at(PyObject *indices, Py_ssize_t i, const call *c) {
    return Py_NewRef(c->arrays[PyLong_AsSsize_t(PyTuple_GetItem(indices, i))].object);
}

static PyObject *result_of(PyObject *indices, const call *c) {
    const Py_ssize_t count = PyTuple_Size(indices);
    if (count == 1) return array_at(indices, 0, c);
    PyObject *results = PyTuple_New(count);
    for (Py_ssize_t i = 0; results && i < count; i++)
        PyTuple_SetItem(results, i, array_at(indices, i, c));
    return results;
}

PyObject *plan_run(PyObject *plan, call *c) {
    const device *on = PyCapsule_GetPointer(PyTuple_GetItem(plan, DEVICE), DEVICE_CAPSULE);
    PyObject *owner = PyTuple_GetItem(plan, PRIMITIVE), *source = PyTuple_GetItem(plan, STREAM);
    const brz_primitive *primitive = PyCapsule_GetPointer(owner, PRIMITIVE_CAPSULE);
    if (!allocate_outputs(PyTuple_GetItem(plan, ALLOCATORS), c)) return NULL;

    // A library that shows no stream gets the default one, and a finished result.
    const bool has_stream = source != Py_None;
    void *handle = NULL;
    if (has_stream && !find_stream(source, on, &handle)) return NULL;
    if (handle && !keep_if_captured(PyTuple_GetItem(plan, CAPTURING), owner)) return NULL;

    PyObject *packed = PyTuple_GetItem(plan, BINDINGS);
    const binding *bindings = (const binding *)PyBytes_AsString(packed);
    const size_t count = (size_t)PyBytes_Size(packed) / sizeof(binding);
    brz_arg items[MAX_ARRAYS];
    if (count > MAX_ARRAYS) return PyErr_Format(PyExc_ValueError, "%zu tensors: too many", count);
    for (size_t i = 0; i < count; i++) {
        const binding *b = &bindings[i];
        items[i] = (brz_arg){b->slot, b->array < 0 ? &b->constant : address_of(c, b->array)};
    }
    const brz_args args = {items, (uint32_t)count, sizeof(brz_arg)};

    PyThreadState *thread = PyEval_SaveThread();
    const brz_status status = on->stream ? brz_run(primitive, on->stream, args)
                                         : run_on_gpu(on, primitive, args, handle, !has_stream);
    PyEval_RestoreThread(thread);
    return status ? raise_status(status) : result_of(PyTuple_GetItem(plan, RESULTS), c);
}
