cairn_folder(analysis cairn_profile)
