# Writes each file of FOLDER into OUTPUT as {"name", R"(text)"}, for a C++ file to include.
file(GLOB files RELATIVE ${FOLDER} ${FOLDER}/*.cl)
set(entries "")
foreach(name IN LISTS files)
  file(READ ${FOLDER}/${name} text)
  string(APPEND entries "{\"${name}\", R\"kernel(${text})kernel\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${entries}")
