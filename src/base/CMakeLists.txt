cairn_folder(base fmt::fmt)
