cairn_folder(types cairn_symbols cairn_analysis ${CMAKE_DL_LIBS})
add_dependencies(cairn_types cairn_recorder)
