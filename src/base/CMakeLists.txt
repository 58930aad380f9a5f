cairn_folder(base ${CAIRN_FMT})
