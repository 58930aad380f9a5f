find_package(Threads REQUIRED)
cairn_folder(launch cairn_ledger cairn_symbols cairn_analysis Threads::Threads)
add_dependencies(cairn_launch cairn_recorder)
