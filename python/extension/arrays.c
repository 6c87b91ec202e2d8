// Borrowing arrays through DLPack. A capsule is never consumed, so dropping it returns the array.
#include "core.h"

PyObject *exporter_for(PyObject *object) {
    // It also keeps each type alive, so that a type's address can stand in a key.
    static PyObject *exporters;
    if (!exporters && !(exporters = PyDict_New())) return NULL;
    PyObject *type = (PyObject *)Py_TYPE(object);
    PyObject *known = PyDict_GetItemWithError(exporters, type);
    if (known || PyErr_Occurred()) return known;

    PyObject *exporter = PyObject_CallFunctionObjArgs(hooks.exporter_of, type, NULL);
    if (!exporter) return NULL;
    // Another thread may have got here first, and be using its answer.
    known = PyDict_GetItemWithError(exporters, type);
    if (!known && !PyDict_SetItem(exporters, type, exporter)) known = exporter;
    Py_DECREF(exporter);
    return known;
}

const dl_exchange *exchange_in(PyObject *exporter) {
    return PyCapsule_CheckExact(exporter) ? PyCapsule_GetPointer(exporter, "dlpack_exchange_api")
                                          : NULL;
}

static bool open_capsule(array *borrowed) {
    if (PyCapsule_IsValid(borrowed->capsule, "dltensor")) {
        borrowed->tensor = *(const dl_tensor *)PyCapsule_GetPointer(borrowed->capsule, "dltensor");
        return true;
    }
    const dl_versioned *held = PyCapsule_GetPointer(borrowed->capsule, "dltensor_versioned");
    if (!held) return false;
    if (held->major != DL_MAJOR) {
        PyErr_Format(PyExc_BufferError, "an array came as DLPack %u, not 1", held->major);
        return false;
    }
    borrowed->tensor = held->tensor;
    borrowed->read_only = held->flags & DL_READ_ONLY;
    return true;
}

// Only PyTorch's table is used. It lends z.conj().imag, say, without the sign that it has deferred.
static bool view_through(const dl_exchange *exchange, array *borrowed) {
    static PyObject *is_neg;
    if (!is_neg && !(is_neg = PyUnicode_InternFromString("is_neg"))) return false;
    PyObject *answer = PyObject_CallMethodObjArgs(borrowed->object, is_neg, NULL);
    const bool is_plain = answer == Py_False;
    if (answer && !is_plain)
        PyErr_SetString(PyExc_BufferError, "a tensor is negated lazily; call resolve_neg() on it");
    Py_XDECREF(answer);
    return is_plain && !exchange->view(borrowed->object, &borrowed->tensor);
}

bool array_borrow(PyObject *object, PyObject *exporter, array *borrowed) {
    *borrowed = (array){.object = Py_NewRef(object)};
    const dl_exchange *exchange = exchange_in(exporter);
    if (!exchange) borrowed->capsule = PyObject_CallFunctionObjArgs(exporter, object, NULL);
    if (exchange ? view_through(exchange, borrowed) : borrowed->capsule && open_capsule(borrowed))
        return true;
    array_release(borrowed);
    return false;
}

void array_release(array *borrowed) {
    Py_CLEAR(borrowed->capsule);
    Py_CLEAR(borrowed->object);
}
