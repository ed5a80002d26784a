# Writes NAME.cpp, which defines rea::NAME() as the text FILES below FOLDER.
set(rows "")
foreach(file IN LISTS FILES)
  file(READ ${FOLDER}/${file} text)
  string(APPEND rows "    {\"${file}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE ${NAME}.cpp "#include \"base/embedded.h\"

namespace rea {

std::span<const EmbeddedFile> ${NAME}() {
  static constexpr EmbeddedFile files[] = {
${rows}  };
  return files;
}

}  // namespace rea
")
