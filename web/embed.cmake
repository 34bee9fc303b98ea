# Writes FILES into the C file OUTPUT, as the table that src/report/html/document.h declares.
set(arrays "")
set(table "")
foreach(path ${FILES})
    get_filename_component(name ${path} NAME)
    string(MAKE_C_IDENTIFIER ${name} array)
    file(READ ${path} bytes HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
    string(APPEND arrays "static const unsigned char ${array}[] = {${bytes}};\n")
    string(APPEND table "    {\"${name}\", ${array}, sizeof ${array}},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"report/html/document.h\"\n${arrays}"
                     "const struct web_file web_files[] = {\n${table}    {0},\n};\n")
