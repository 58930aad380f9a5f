cairn_folder(types cairn_symbols cairn_analysis ${CMAKE_DL_LIBS})

# Zydis is loaded only when there is code to decode, as it is in the recorder.
get_target_property(recorder_definitions cairn_recorder COMPILE_DEFINITIONS)
list(FILTER recorder_definitions INCLUDE REGEX ^CAIRN_ZYDIS_PATH=)
set_property(TARGET cairn_types APPEND PROPERTY COMPILE_DEFINITIONS ${recorder_definitions})
