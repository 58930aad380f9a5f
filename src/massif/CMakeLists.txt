cairn_folder(massif cairn_launch cairn_formats)
