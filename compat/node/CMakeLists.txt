add_library(node_addon MODULE addon.c)
target_link_libraries(node_addon PRIVATE recorder)
set_target_properties(node_addon PROPERTIES PREFIX "" OUTPUT_NAME mtrace SUFFIX .node
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
# A worker that ends must not take the open log's name with it.
target_link_options(node_addon PRIVATE -pthread LINKER:-z,nodelete)

# The package lies where `npm install --global` would put it.
foreach(name package.json bundle.js index.js index.d.ts mtrace.js prefix.js table.js)
    configure_file(${name} ${PROJECT_BINARY_DIR}/lib/node_modules/mtrace/${name} COPYONLY)
endforeach()
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
file(CREATE_LINK ../lib/node_modules/mtrace/mtrace.js ${PROJECT_BINARY_DIR}/bin/mtrace.js SYMBOLIC)
