# From a process to a Profile. Each folder depends only on those before it.
find_package(Threads REQUIRED)
add_subdirectory(symbols)
add_subdirectory(types)
cairn_subfolder(ledger_reader cairn_ledger cairn_profile)
cairn_subfolder(resident cairn_ledger_reader)
cairn_subfolder(session cairn_resident cairn_types)
cairn_subfolder(launch cairn_session Threads::Threads)
cairn_subfolder(massif cairn_launch cairn_formats)

add_dependencies(cairn_launch cairn_recorder)
if(TARGET cairn_jvm_agent)
  add_dependencies(cairn_launch cairn_jvm_agent)
endif()
