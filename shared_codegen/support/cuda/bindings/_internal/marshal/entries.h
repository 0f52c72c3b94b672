/* How Python enters a generated function. Positional arguments go straight to its body, borrowed. */
#pragma once

enum { MOST_PARAMETERS = 32 };
typedef PyObject *(*Entry)(PyObject *module, PyObject *const *given, Py_ssize_t count, PyObject *keywords);

#define ENTRY(index, name, arity, types, arguments) \
    typedef char room_for_##name[arity <= MOST_PARAMETERS ? 1 : -1]; \
    static PyObject *body_##name types; \
    static PyObject *enter_##name(PyObject *module, PyObject *const *given, Py_ssize_t count, PyObject *keywords) { \
        if (USUALLY(count == arity && !keywords)) return body_##name arguments; \
        return enter_by_signature(&all_functions[index], given, count, keywords); \
    }
#define FUNCTION(name, doc) {#name, (PyCFunction)(void (*)(void))enter_##name, METH_FASTCALL | METH_KEYWORDS, doc}

typedef struct {
    const char *name;
    size_t length;
} Parameter;

/* A docstring starts `name(a, b, c=0, d=None)`. */
static Py_ssize_t read_parameters(const PyMethodDef *function, Parameter *parameters) {
    const char *next = strchr(function->ml_doc, '(') + 1;
    Py_ssize_t count = 0;
    while (*next != ')') {
        parameters[count].name = next;
        while (*next != ',' && *next != '=' && *next != ')') next++;
        parameters[count].length = (size_t)(next - parameters[count].name);
        count++;
        while (*next != ',' && *next != ')') next++;
        if (*next == ',') next += 2;
    }
    return count;
}

static Py_ssize_t find_parameter(const Parameter *parameters, Py_ssize_t count, PyObject *keyword) {
    if (!PyUnicode_Check(keyword) || !PyUnicode_IS_ASCII(keyword)) return -1;
    size_t length = (size_t)PyUnicode_GET_LENGTH(keyword);
    while (count--)
        if (parameters[count].length == length && !memcmp(parameters[count].name, PyUnicode_DATA(keyword), length)) break;
    return count;
}

static PyObject *refuse_missing(const PyMethodDef *function, Parameter parameter) {
    PyObject *name = PyUnicode_FromStringAndSize(parameter.name, (Py_ssize_t)parameter.length);
    if (name) PyErr_Format(PyExc_TypeError, "%s() is missing the argument %R", function->ml_name, name);
    Py_XDECREF(name);
    return NULL;
}

/* Puts keywords and defaults in their positions, and enters again. */
Py_NO_INLINE static PyObject *enter_by_signature(const PyMethodDef *function, PyObject *const *given, Py_ssize_t count, PyObject *keywords) {
    Parameter parameters[MOST_PARAMETERS];
    PyObject *bound[MOST_PARAMETERS];
    Py_ssize_t arity = read_parameters(function, parameters);
    if (count > arity)
        return PyErr_Format(PyExc_TypeError, "%s() takes %zd arguments, but %zd were given", function->ml_name, arity, count);
    for (Py_ssize_t i = 0; i < arity; i++) bound[i] = i < count ? given[i] : NULL;
    for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); i++) {
        PyObject *keyword = PyTuple_GET_ITEM(keywords, i);
        Py_ssize_t position = find_parameter(parameters, arity, keyword);
        if (position < 0)
            return PyErr_Format(PyExc_TypeError, "%s() got an unexpected keyword argument %R", function->ml_name, keyword);
        if (bound[position])
            return PyErr_Format(PyExc_TypeError, "%s() got multiple values for argument %R", function->ml_name, keyword);
        bound[position] = given[count + i];
    }
    PyObject *zero = PyLong_FromLong(0), *result = NULL;
    Py_ssize_t filled = count;
    for (; zero && filled < arity; filled++) {
        const char *after = parameters[filled].name + parameters[filled].length;
        if (!bound[filled] && *after == '=') bound[filled] = after[1] == '0' ? zero : Py_None;
        if (!bound[filled]) break;
    }
    if (zero)
        result = filled < arity ? refuse_missing(function, parameters[filled])
                                : ((Entry)(void (*)(void))function->ml_meth)(NULL, bound, arity, NULL);
    Py_XDECREF(zero);
    return result;
}

/* `names` is the namespace of a module that is being imported. */
static int add_function_table(PyObject *names, PyMethodDef *functions) {
    PyObject *module_name = PyMapping_GetItemString(names, "__name__");
    int outcome = module_name ? 0 : -1;
    for (; !outcome && functions->ml_name; functions++) {
        PyObject *function = PyCFunction_NewEx(functions, NULL, module_name);
        outcome = function ? PyDict_SetItemString(names, functions->ml_name, function) : -1;
        Py_XDECREF(function);
    }
    Py_XDECREF(module_name);
    return outcome;
}
