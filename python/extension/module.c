// The module's functions, which brazen/_core.pyi documents.
#include "core.h"

core_hooks hooks;
static PyObject *plans;

PyObject *raise_status(brz_status status) {
    static const char position[] = "descriptor 0: "; // from brz_create_many, which is given one
    const char *cause = brz_last_error();
    if (!strncmp(cause, position, strlen(position))) cause += strlen(position);
    PyObject *message = PyUnicode_DecodeUTF8(cause, (Py_ssize_t)strlen(cause), "replace");
    PyObject *type = message ? PyObject_CallFunction(hooks.error_of, "i", status) : NULL;
    if (type) PyErr_SetObject(type, message);
    Py_XDECREF(type);
    Py_XDECREF(message);
    return NULL;
}

static PyObject *connect_hooks(PyObject *Py_UNUSED(module), PyObject *args) {
    if (!PyArg_ParseTuple(args, "O!OOO", &PyDict_Type, &plans, &hooks.exporter_of, &hooks.make_plan,
                          &hooks.error_of))
        return NULL;
    Py_INCREF(args); // keeps all four for good
    Py_RETURN_NONE;
}

static PyObject *plan_for(const call *c, PyObject *const args[3]) {
    PyObject *key = PyBytes_FromStringAndSize(c->key, (Py_ssize_t)c->key_bytes);
    if (!key) return NULL;
    PyObject *plan = Py_XNewRef(PyDict_GetItemWithError(plans, key));
    if (!plan)
        plan = PyObject_CallFunctionObjArgs(hooks.make_plan, key, args[0], args[1], args[2], NULL);
    Py_DECREF(key);
    return plan;
}

static PyObject *call_function(PyObject *Py_UNUSED(module), PyObject *const *args,
                               Py_ssize_t count) {
    if (count != 3 || !PyDict_Check(args[2]))
        return PyErr_Format(PyExc_TypeError, "call takes a function, a tuple and a dict");
    call c;
    PyObject *plan = call_read(&c, args[0], args[1], args[2]) ? plan_for(&c, args) : NULL;
    PyObject *result = plan ? plan_run(plan, &c) : NULL;
    Py_XDECREF(plan);
    call_release(&c);
    return result;
}

static PyObject *tuple_of(const int64_t *values, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *number = PyLong_FromLongLong(values[i]);
        if (!number || PyTuple_SetItem(tuple, i, number)) Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *describe(PyObject *Py_UNUSED(module), PyObject *object) {
    PyObject *exporter = exporter_for(object);
    if (!exporter || exporter == Py_None) return Py_XNewRef(exporter);
    array borrowed;
    if (!array_borrow(object, exporter, &borrowed)) return NULL;
    const dl_tensor *t = &borrowed.tensor;
    PyObject *facts =
        Py_BuildValue("(iii)NN(ii)N", t->type_code, t->type_bits, t->type_lanes,
                      tuple_of(t->dims, t->rank), tuple_of(t->strides, t->strides ? t->rank : 0),
                      t->device_type, t->device_index, PyBool_FromLong(borrowed.read_only));
    array_release(&borrowed);
    return facts;
}

static PyObject *is_usable_exchange(PyObject *Py_UNUSED(module), PyObject *table) {
    const bool is_table = PyCapsule_IsValid(table, "dlpack_exchange_api");
    const dl_exchange *exchange = is_table ? exchange_in(table) : NULL;
    return PyBool_FromLong(exchange && exchange->major == DL_MAJOR && exchange->view);
}

// A device stays open until the process ends.
static PyObject *open_device(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *name;
    device opened = {0};
    if (!PyArg_ParseTuple(args, "sii", &name, &opened.type, &opened.index)) return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    brz_status status = brz_device_open(name, &opened.handle);
    if (!status && opened.type == DL_CPU) status = brz_stream_create(opened.handle, &opened.stream);
    PyEval_RestoreThread(thread);

    device *kept = status ? NULL : PyMem_Malloc(sizeof *kept);
    if (kept) {
        *kept = opened;
        return PyCapsule_New(kept, DEVICE_CAPSULE, NULL);
    }
    PyObject *failure = status ? raise_status(status) : PyErr_NoMemory();
    brz_stream_destroy(opened.stream);
    brz_device_close(opened.handle);
    return failure;
}

static void destroy_primitive(PyObject *capsule) {
    brz_primitive_destroy(PyCapsule_GetPointer(capsule, PRIMITIVE_CAPSULE));
}

static PyObject *create(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *capsule;
    unsigned long long address;
    if (!PyArg_ParseTuple(args, "OK", &capsule, &address)) return NULL;
    const device *on = PyCapsule_GetPointer(capsule, DEVICE_CAPSULE);
    if (!on) return NULL;

    const void *desc = (const void *)(uintptr_t)address;
    brz_primitive *primitive = NULL;
    size_t scratch = 0;
    PyThreadState *thread = PyEval_SaveThread();
    brz_status status = brz_create_many(on->handle, 1, &desc, &primitive);
    if (!status) status = brz_scratch_size(primitive, BRZ_NO_ARGS, &scratch);
    PyEval_RestoreThread(thread);

    PyObject *owner = status ? raise_status(status)
                             : PyCapsule_New(primitive, PRIMITIVE_CAPSULE, destroy_primitive);
    if (owner) return Py_BuildValue("Nn", owner, (Py_ssize_t)scratch);
    brz_primitive_destroy(primitive);
    return NULL;
}

static PyObject *version(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    return PyUnicode_FromString(brz_version());
}

static PyMethodDef methods[] = {
    {"connect", connect_hooks, METH_VARARGS, NULL},
    {"call", (PyCFunction)(void (*)(void))call_function, METH_FASTCALL, NULL},
    {"describe", describe, METH_O, NULL},
    {"is_usable_exchange", is_usable_exchange, METH_O, NULL},
    {"open_device", open_device, METH_VARARGS, NULL},
    {"create", create, METH_VARARGS, NULL},
    {"version", version, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};

PyMODINIT_FUNC PyInit__core(void);
PyMODINIT_FUNC PyInit__core(void) {
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "brazen._core", .m_size = -1,
                                 .m_methods = methods};
    return PyModule_Create(&module);
}
