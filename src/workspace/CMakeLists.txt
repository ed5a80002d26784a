rea_layer(workspace PUBLIC rea_builtin rea_process
          PRIVATE rea_ghidra rea_hopper rea_ida rea_jadx rea::sqlite rea::xxhash rea::zstd)
