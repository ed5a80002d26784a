rea_layer(containers PUBLIC rea_domain
          PRIVATE rea_dalvik rea_dotnet rea_javascript rea_native rea_process rea::archive rea::bzip2 rea::expat rea::fdt rea::lz4
                  rea::lzma rea::sqlite rea::zlib rea::zstd)
