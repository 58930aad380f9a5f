# Headers only: the guest and the host compile them with different flags.
add_library(cairn_ledger INTERFACE)
target_link_libraries(cairn_ledger INTERFACE cairn_common)
