rea_layer(workspace PUBLIC rea_builtin rea_process PRIVATE rea_ghidra rea_hopper rea_ida rea::sqlite rea::xxhash rea::zstd)
