/* A user's own extension module, and with -DHOST a program that embeds Python. */
#include <Python.h>

static void *volatile kept;

static PyObject *make_table(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    kept = malloc(3000000);
    PyObject *volatile table = PyList_New(500000);
    (void)table;
    Py_RETURN_NONE;
}

PyMODINIT_FUNC PyInit_extension(void);

PyMODINIT_FUNC PyInit_extension(void)
{
    static PyMethodDef methods[] = {{"make_table", make_table, METH_NOARGS, NULL}, {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "extension", .m_size = -1,
                                     .m_methods = methods};
    return PyModule_Create(&definition);
}

#ifdef HOST
int main(void)
{
    Py_Initialize();
    PyObject *volatile own = PyBytes_FromStringAndSize(NULL, 6000000);
    (void)own;
    return PyRun_SimpleString("def fill(): return bytes(5000000)\nkept = fill()\n") != 0;
}
#endif
