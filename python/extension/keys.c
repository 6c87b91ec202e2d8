// A call's key. Each value is a letter for its kind, then a length if that varies, then its bytes.
#include "core.h"

enum { MAX_DEPTH = 8 };

static bool too_long(void) {
    PyErr_SetString(PyExc_ValueError, "the arguments are too many, or nested too deeply");
    return false;
}

static bool append(call *c, const void *bytes, size_t count) {
    if (count > sizeof c->key - c->key_bytes) return too_long();
    if (count) memcpy(c->key + c->key_bytes, bytes, count);
    c->key_bytes += count;
    return true;
}

static bool append_word(call *c, char kind, int64_t word) {
    return append(c, &kind, 1) && append(c, &word, sizeof word);
}

// The plan keeps such an object alive, so that no other can take its address.
static bool append_identity(call *c, const void *object) {
    return append_word(c, 'o', (int64_t)(intptr_t)object);
}

bool call_add_array(call *c, PyObject *object, PyObject *exporter) {
    if (c->array_count == MAX_ARRAYS) return too_long();
    if (!array_borrow(object, exporter, &c->arrays[c->array_count])) return false;
    c->array_count++;
    return true;
}

static bool read_array(call *c, PyObject *object, PyObject *exporter) {
    if (!call_add_array(c, object, exporter)) return false;
    const array *added = &c->arrays[c->array_count - 1];
    const dl_tensor *t = &added->tensor;
    const int32_t facts[] = {t->device_type, t->device_index, t->rank,          t->type_code,
                             t->type_bits,   t->type_lanes,   added->read_only, !t->strides};
    const size_t bytes = (size_t)t->rank * sizeof(int64_t);
    return append_word(c, 'a', (int64_t)(intptr_t)Py_TYPE(object)) &&
           append(c, facts, sizeof facts) && append(c, t->dims, bytes) &&
           append(c, t->strides, t->strides ? bytes : 0);
}

static bool read_integer(call *c, PyObject *number) {
    const long long value = PyLong_AsLongLong(number);
    return !(value == -1 && PyErr_Occurred()) && append_word(c, 'i', value);
}

static bool read_real(call *c, PyObject *number) {
    const double value = PyFloat_AsDouble(number);
    return !PyErr_Occurred() && append(c, "f", 1) && append(c, &value, sizeof value);
}

static bool read_text(call *c, PyObject *text) {
    Py_ssize_t length;
    const char *bytes = PyUnicode_AsUTF8AndSize(text, &length);
    return bytes && append_word(c, 's', length) && append(c, bytes, (size_t)length);
}

static bool read_value(call *c, PyObject *value, int depth);

static bool read_sequence(call *c, PyObject *sequence, int depth) {
    if (depth == MAX_DEPTH) return too_long();
    // A copy of a list, since exporting an array may run code that changes it.
    const bool is_list = PyList_Check(sequence);
    PyObject *items = is_list ? PyList_AsTuple(sequence) : Py_NewRef(sequence);
    if (!items) return false;
    const Py_ssize_t count = PyTuple_Size(items);
    bool ok = append_word(c, '(', count) && append_identity(c, Py_TYPE(items));
    for (Py_ssize_t i = 0; ok && i < count; i++)
        ok = read_value(c, PyTuple_GetItem(items, i), depth + 1);
    Py_DECREF(items);
    return ok;
}

static bool read_value(call *c, PyObject *value, int depth) {
    if (value == Py_None) return append(c, "n", 1);
    if (PyUnicode_Check(value)) return read_text(c, value);
    if (PyTuple_Check(value) || PyList_Check(value)) return read_sequence(c, value, depth);
    PyObject *exporter = exporter_for(value);
    if (!exporter) return false;
    if (exporter != Py_None) return read_array(c, value, exporter);
    if (PyIndex_Check(value)) return read_integer(c, value);
    return PyNumber_Check(value) ? read_real(c, value) : append_identity(c, value);
}

bool call_read(call *c, PyObject *function, PyObject *args, PyObject *keywords) {
    c->array_count = 0;
    c->key_bytes = 0;
    bool ok = append_identity(c, function) && read_value(c, args, 0);
    PyObject *name, *value;
    for (Py_ssize_t at = 0; ok && PyDict_Next(keywords, &at, &name, &value);)
        ok = read_text(c, name) && read_value(c, value, 1);
    return ok;
}

void call_release(call *c) {
    while (c->array_count) array_release(&c->arrays[--c->array_count]);
}
