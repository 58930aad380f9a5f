// What a Python's own headers say of the numbers in guest/python/layout.h.
#define Py_BUILD_CORE
#include <Python.h>
#include <stddef.h>
#include <string.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#else
#include <internal/pycore_frame.h>
#endif

#define STATE_BITS(member) \
  (memset(&string, 0, sizeof string), string.state.member = 1, *(unsigned char*)&string.state)

long number_in_headers(const char* name) {
  PyASCIIObject string;
  const struct {
    const char* name;
    long value;
  } numbers[] = {
    {"minor_version", PY_MINOR_VERSION},
#if PY_MINOR_VERSION <= 12
    {"thread_frame", offsetof(PyThreadState, cframe)},
    {"has_c_frames", 1},
    {"c_frame_frame", offsetof(_PyCFrame, current_frame)},
    {"frame_code", offsetof(_PyInterpreterFrame, f_code)},
    {"kFrameInstruction", offsetof(_PyInterpreterFrame, prev_instr)},
#else
    {"thread_frame", offsetof(PyThreadState, current_frame)},
    {"has_c_frames", 0},
    {"c_frame_frame", 0},
    {"frame_code", offsetof(_PyInterpreterFrame, f_executable)},
    {"kFrameInstruction", offsetof(_PyInterpreterFrame, instr_ptr)},
#endif
#if PY_MINOR_VERSION == 11
    {"managed_flags", Py_TPFLAGS_MANAGED_DICT},
#else
    {"managed_flags", Py_TPFLAGS_PREHEADER},
#endif
    {"kLeastCStackOwner", FRAME_OWNED_BY_FRAME_OBJECT + 1},
    {"frame_previous", offsetof(_PyInterpreterFrame, previous)},
    {"frame_owner", offsetof(_PyInterpreterFrame, owner)},
    {"code_first_line", offsetof(PyCodeObject, co_firstlineno)},
    {"code_first_traceable", offsetof(PyCodeObject, _co_firsttraceable)},
    {"code_instructions", offsetof(PyCodeObject, co_code_adaptive)},
    {"ascii_characters", sizeof(PyASCIIObject)},
    {"other_characters", sizeof(PyCompactUnicodeObject)},
    {"kCodeFileName", offsetof(PyCodeObject, co_filename)},
    {"kCodeQualifiedName", offsetof(PyCodeObject, co_qualname)},
    {"kCodeLineTable", offsetof(PyCodeObject, co_linetable)},
    {"kObjectType", offsetof(PyObject, ob_type)},
    {"kObjectLength", offsetof(PyASCIIObject, length)},
    {"kBytesContent", offsetof(PyBytesObject, ob_sval)},
    {"kStringState", offsetof(PyASCIIObject, state)},
    {"kTypeName", offsetof(PyTypeObject, tp_name)},
    {"kTypeBasicSize", offsetof(PyTypeObject, tp_basicsize)},
    {"kTypeFlags", offsetof(PyTypeObject, tp_flags)},
    {"kStringKindShift", __builtin_ctz(STATE_BITS(kind))},
    {"kStringIsCompact", STATE_BITS(compact)},
    {"kStringIsAscii", STATE_BITS(ascii)},
    {"kTypeIsReady", Py_TPFLAGS_READY},
    {"kTypeIsCollected", Py_TPFLAGS_HAVE_GC},
    {"kTypeIsMetaclass", Py_TPFLAGS_TYPE_SUBCLASS},
  };
  for (size_t index = 0; index < sizeof numbers / sizeof *numbers; ++index) {
    if (strcmp(numbers[index].name, name) == 0) return numbers[index].value;
  }
  return -1;
}
