/* Compares a stack with the interpreter's own, by CPython's headers and functions. It allocates
 * nothing. The checking build calls it for each allocation. */
#define Py_BUILD_CORE_MODULE
#define NDEBUG
#include <Python.h>
#if PY_VERSION_HEX >= 0x030e0000
#include <internal/pycore_interpframe.h>
#elif PY_VERSION_HEX >= 0x030b0000
#include <internal/pycore_frame.h>
#else
#include <frameobject.h>
#endif
#include <stdbool.h>

#if PY_VERSION_HEX >= 0x030b0000
typedef _PyInterpreterFrame frame_type;
#define CALLER(frame) ((frame)->previous)
#define OFFSET(frame) (_PyInterpreterFrame_LASTI(frame) * 2)
#else
typedef PyFrameObject frame_type;
#define CALLER(frame) ((frame)->f_back)
#define OFFSET(frame) ((frame)->f_lasti * (PY_MINOR_VERSION == 10 ? 2 : 1))
#define _PyFrame_IsIncomplete(frame) false
#endif

#if PY_VERSION_HEX >= 0x030d0000
#define LEAF(state) ((state)->current_frame)
#define CODE(frame) _PyFrame_GetCode(frame)
#define CURRENT_STATE() PyThreadState_GetUnchecked()
#define IS_FINALIZING() Py_IsFinalizing()
#else
#if PY_VERSION_HEX >= 0x030b0000
#define LEAF(state) ((state)->cframe->current_frame)
#else
#define LEAF(state) ((state)->frame)
#endif
#define CODE(frame) ((frame)->f_code)
#define CURRENT_STATE() _PyThreadState_UncheckedGet()
#define IS_FINALIZING() _Py_IsFinalizing()
#endif

struct claim {
    const unsigned char *name, *file;
    size_t name_size, file_size;
    long line;
};

static bool reads_as(PyObject *string, const unsigned char *bytes, size_t size)
{
    const unsigned char *end = bytes + size;
    Py_ssize_t index = 0;
    for (; bytes < end && index < PyUnicode_GET_LENGTH(string); index++) {
        int ones = __builtin_clz(~((unsigned)*bytes << 24));
        Py_UCS4 point = *bytes++ & 0x7f >> ones;
        for (; ones > 1 && bytes < end; ones--)
            point = point << 6 | (*bytes++ & 0x3f);
        if (point != PyUnicode_READ_CHAR(string, index))
            return false;
    }
    return bytes == end && index == PyUnicode_GET_LENGTH(string);
}

static bool agrees(frame_type *frame, const struct claim *claim)
{
    PyCodeObject *code = CODE(frame);
    int line = PyCode_Addr2Line(code, OFFSET(frame));
    /* Some instructions have no line. */
    return (line < 0 || line == claim->line) &&
           reads_as(code->co_name, claim->name, claim->name_size) &&
           reads_as(code->co_filename, claim->file, claim->file_size);
}

bool python_oracle_agrees(const struct claim *claims, size_t count, bool holds_gil)
{
    if (!holds_gil && IS_FINALIZING())
        return true;
    PyThreadState *state = holds_gil ? CURRENT_STATE() : PyGILState_GetThisThreadState();
    size_t depth = 0;
    for (frame_type *frame = state ? LEAF(state) : NULL; frame; frame = CALLER(frame))
        if (!_PyFrame_IsIncomplete(frame) && (depth == count || !agrees(frame, &claims[depth++])))
            return false;
    return depth == count;
}
