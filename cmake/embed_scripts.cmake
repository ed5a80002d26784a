# Writes scripts.cpp from the files below FOLDER.
file(GLOB_RECURSE files RELATIVE ${FOLDER} ${FOLDER}/*.java ${FOLDER}/*.py)
set(rows "")
foreach(file IN LISTS files)
  file(READ ${FOLDER}/${file} text)
  string(APPEND rows "    {\"${file}\", R\"script(${text})script\"},\n")
endforeach()
file(WRITE scripts.cpp "#include \"providers/bridge/scripts.h\"

std::span<const rea::bridge::Script> rea::bridge::all_scripts() {
  static constexpr Script scripts[] = {
${rows}  };
  return scripts;
}
")
