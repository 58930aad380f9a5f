cairn_folder(profile cairn_base tsl::robin_map)
