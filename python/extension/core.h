// brazen._core: what a call does every time. It turns the arguments into a key, finds that key's
// plan, and runs it. Python makes the plan, the first time that a key is seen (brazen/_plans.py).
#ifndef BRAZEN_PYTHON_CORE_H
#define BRAZEN_PYTHON_CORE_H

#define Py_LIMITED_API 0x030B0000
#include <Python.h>
#include <brazen/brazen.h>
#include <stdbool.h>
#include <string.h>

#include "dlpack.h"

enum { MAX_ARRAYS = 320, MAX_KEY_BYTES = 32768 };

// The Python functions that `connect` is given.
typedef struct core_hooks {
    PyObject *exporter_of, *make_plan, *error_of;
} core_hooks;
extern core_hooks hooks;

// Raises the library's latest error, and returns NULL.
PyObject *raise_status(brz_status status);

typedef struct array {
    PyObject *object, *capsule; // the capsule, if there is one, owns `tensor`
    dl_tensor tensor;
    bool read_only;
} array;

// What exports objects of this one's type: a function or an exchange table, or None if they are no
// arrays. The reference is borrowed.
PyObject *exporter_for(PyObject *object);
const dl_exchange *exchange_in(PyObject *exporter); // or NULL
bool array_borrow(PyObject *object, PyObject *exporter, array *borrowed);
void array_release(array *borrowed);

typedef struct call {
    int array_count; // the arguments in the order met, then the new outputs
    size_t key_bytes;
    array arrays[MAX_ARRAYS];
    char key[MAX_KEY_BYTES];
} call;

// The key holds all that a plan may depend on: everything but the arrays' addresses.
bool call_read(call *c, PyObject *function, PyObject *args, PyObject *keywords);
bool call_add_array(call *c, PyObject *object, PyObject *exporter);
void call_release(call *c);

typedef struct device {
    brz_device *handle;
    brz_stream *stream; // the CPU's only
    int32_t type, index;
} device;
#define DEVICE_CAPSULE "brazen.device"
#define PRIMITIVE_CAPSULE "brazen.primitive"

PyObject *plan_run(PyObject *plan, call *c);

#endif
